from ecoc.engine._code import *  # noqa: F403  ALIAS
