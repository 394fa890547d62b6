from ecoc.engine._inputs import *  # noqa: F403  ALIAS
