from ecoc.engine._task import *  # noqa: F403  ALIAS
