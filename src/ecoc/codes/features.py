from ecoc.codes._helpers.sampling import class_sample

__all__ = ["class_sample"]
