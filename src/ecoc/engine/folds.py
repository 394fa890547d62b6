from ecoc.engine._folds import *  # noqa: F403  ALIAS
