"""Codes, learners and decoders written as text, such as ``ward=own.py:Ward:method=average``."""

import ast
import dataclasses
import re
import runpy
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from inspect import signature
from pathlib import Path
from typing import Any, Self

from sklearn.base import clone

from ecoc.codes import Design, get_design
from ecoc.decoding import Decoder, get_decoder

#: The module name of a user's file. As it cannot be imported, workers are sent the code itself.
USERS_FILE = "<user's file>"

_SHORT_NAME = re.compile(r"(?P<short>[^=:/\\]+)=(?P<rest>.+)")
_IN_FILE = re.compile(r"(?P<path>.+\.py)(:(?P<name>\w+))?")
_NEXT_PARAMETER = re.compile(r"[:,]\s*(?=\w+=)")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(\[{]*[)\]}])")


@dataclass(frozen=True, eq=False)
class Spec:
    """``[SHORT=]NAME[:key=value...]``, where NAME is built in or is ``FILE.py:name``."""

    #: What tables call it: the short name, or else the text as typed, less any folders.
    label: str
    name: str
    path: Path | None
    #: Only those that the user gave.
    parameters: dict[str, Any]

    @classmethod
    def parse(cls, text: str) -> Self:
        named = _SHORT_NAME.fullmatch(text)
        text = named["rest"].strip() if named else text
        name, *settings = _NEXT_PARAMETER.split(text)
        pairs = (setting.partition("=") for setting in settings)
        parameters = {key: _literal(value) for key, _, value in pairs}
        path = None
        if found := _IN_FILE.fullmatch(name):
            if not found["name"]:
                raise ValueError(f"Say what to take from {name}: write {name}:name.")
            path, name = Path(found["path"]), found["name"]
            text = path.name + text[found.end("path") :]
        return cls(named["short"].strip() if named else text, name, path, parameters)

    @cached_property
    def source(self) -> bytes:
        return b"" if self.path is None else self.path.read_bytes()

    @cached_property
    def definitions(self) -> dict[str, Any]:
        """Run the file, which like a script may import the modules beside it."""
        assert self.path is not None
        if not self.source:
            raise ValueError(f"{self.path} is empty.")
        if (folder := str(self.path.resolve().parent)) not in sys.path:
            sys.path.append(folder)
        try:
            return runpy.run_path(str(self.path), run_name=USERS_FILE)
        except Exception as error:
            raise ValueError(f"Running {self.path} raised {error!r}. Mend the file.") from error

    def build(self, built_in: Callable[[str], Any], *, factory: bool = False) -> Any:
        """Return the object, with its parameters set; `built_in` gives those known by name.

        A class is instantiated. A function has the parameters bound to it or, if it is a
        `factory`, is called with them.
        """
        if self.path and self.name not in self.definitions:
            raise ValueError(f"{self.path} does not define {self.name!r}. Write FILE.py:name.")
        found = self.definitions[self.name] if self.path else built_in(self.name)
        is_object = hasattr(found, "get_params") or isinstance(found, Decoder)
        if not isinstance(found, type) and (is_object or not callable(found)):
            return self._configured(found)
        if self.parameters:
            accepted = signature(found).parameters
            if not any(one.kind is one.VAR_KEYWORD for one in accepted.values()):
                self._check_parameters(accepted)
        if factory or isinstance(found, type):
            return found(**self.parameters)
        return partial(found, **self.parameters) if self.parameters else found

    def _configured(self, found: Any) -> Any:
        if not self.parameters:
            return found
        if hasattr(found, "get_params"):
            self._check_parameters(found.get_params())
            return clone(found).set_params(**self.parameters)
        own = _field_names(found) - _field_names(Decoder) if isinstance(found, Decoder) else ()
        self._check_parameters(sorted(own))
        return dataclasses.replace(found, **self.parameters)

    def _check_parameters(self, known: Collection[str]) -> None:
        if strays := [key for key in self.parameters if key not in known]:
            raise ValueError(
                f"{self.name} has no parameter {strays[0]!r}. It has: {', '.join(known) or 'none'}."
            )


def code_from_spec(spec: str | Spec) -> Design:
    """Return the design for ``hecoc``, ``hecoc:n_trees=5`` or ``FILE.py:name``."""
    return get_design(as_spec(spec).build(get_design))


def decoder_from_spec(spec: str | Spec) -> Decoder:
    """Return the decoder for ``hamming``, ``loss-based:hinge`` or ``FILE.py:name``."""
    return get_decoder(as_spec(spec).build(get_decoder))


def as_spec(spec: str | Spec) -> Spec:
    return Spec.parse(spec) if isinstance(spec, str) else spec


def split_specs(options: Iterable[str], built_in: Collection[str]) -> list[str]:
    """Turn repeated, comma-separated options into one list.

    After a comma, ``a=b`` gives b a short name if b is a file or is `built_in`. Otherwise it is one
    more parameter, as in ``svm:C=10,gamma=0.1``.
    """
    specs: list[str] = []
    for option in options:
        for place, piece in enumerate(_COMMA_OUTSIDE_BRACKETS.split(option)):
            if place and specs and _SHORT_NAME.fullmatch(piece):
                spec = Spec.parse(piece)
                if spec.path is None and spec.name not in built_in and ":" in specs[-1]:
                    specs[-1] += "," + piece
                    continue
            if piece.strip():
                specs.append(piece.strip())
    return specs


def _field_names(record: Any) -> set[str]:
    return {field.name for field in dataclasses.fields(record)}


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text
