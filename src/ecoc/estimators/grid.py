from ecoc.estimators._grid import *  # noqa: F403  ALIAS
