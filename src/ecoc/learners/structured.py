from ecoc.learners._structured import StructuredSVM

__all__ = ["StructuredSVM"]
