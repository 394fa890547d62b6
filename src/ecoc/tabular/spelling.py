from ecoc.tabular.encoding import Spellings, Tally

__all__ = ["Spellings", "Tally"]
