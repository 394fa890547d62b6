from ecoc.codes._helpers.columns import linkage_splits, split_columns

__all__ = ["linkage_splits", "split_columns"]
