from ecoc.learners._sklearn_adapter import is_self_contained

__all__ = ["is_self_contained"]
