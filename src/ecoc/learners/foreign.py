from ecoc.learners._sklearn_adapter import as_learner

__all__ = ["as_learner"]
