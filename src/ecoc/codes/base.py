from ecoc.codes._base import DataFreeDesign, Design

__all__ = ["DataFreeDesign", "Design"]
