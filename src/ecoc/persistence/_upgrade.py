"""Descriptions of older versions, brought to the present one. Each step is beside its record."""

from functools import partial
from typing import Any

from ecoc.persistence._description import Node, map_nodes
from ecoc.persistence._schema import UPGRADES

FORMAT_VERSION = 2


def upgraded(description: Any, version: int) -> Any:
    for old in range(version, FORMAT_VERSION):
        description = map_nodes(partial(_step, old), description)
    return description


def _step(version: int, node: Node) -> Any:
    if version == 1:
        node = Node(node.type, **{_renamed(name, node): part for name, part in node.items()})
    step = UPGRADES.get((version, node.type))
    return step(node) if step else node


def _renamed(name: str, node: Node) -> str:
    """Version 1 ended fitted fields with "_". Beside an option x, the field x_ is now fitted_x."""
    bare = name.removesuffix("_")
    return f"fitted_{bare}" if bare != name and bare in node else bare
