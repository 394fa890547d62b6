from ecoc.data._profile import Column as Column
