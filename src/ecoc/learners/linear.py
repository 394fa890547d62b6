from ecoc.learners._linear import LinearColumns

__all__ = ["LinearColumns"]
