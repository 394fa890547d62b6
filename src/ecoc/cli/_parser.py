"""A command's parser: argparse, reading a command line as GNU programs do."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NoReturn

from ecoc.cli._terminal import note


class Parser(argparse.ArgumentParser):
    """Options may stand between arguments, and the word after one is its value, dash or not."""

    def __init__(self, prog: str, description: str | None) -> None:
        super().__init__(
            prog,
            usage=f"{prog} [OPTIONS]",
            description=description,
            formatter_class=partial(argparse.HelpFormatter, max_help_position=32),
            add_help=False,
            allow_abbrev=False,
        )
        self._takes_value: dict[str, bool] = {}
        self._arguments = self.add_argument_group("arguments")
        self.section("options")
        self.flag("-h --help", "Show this message and exit.", action="help")

    def section(self, title: str) -> None:
        """List the options that follow under this title."""
        self._section = self.add_argument_group(title)

    def argument(self, shown: str, help: str, **settings: Any) -> None:
        """Declare one as the usage line shows it: NAME, [NAME] or [NAME...]."""
        name = shown.strip("[.]")
        nargs = {name: None, f"[{name}]": "?", f"[{name}...]": "*"}[shown]
        self._arguments.add_argument(name.lower(), metavar=name, nargs=nargs, help=help, **settings)
        self.usage = f"{self.usage} {shown}"

    def option(self, names: str, metavar: str | None, help: str, **settings: Any) -> None:
        """Declare an option that takes a value."""
        help += " [default: %(default)s]" if "default" in settings else ""
        help += " [required]" if settings.get("required") else ""
        self._add(names, help=help, metavar=metavar, **settings)

    def repeated(self, names: str, metavar: str, help: str, **settings: Any) -> None:
        """Declare an option whose values make a list, or None if it is not given."""
        self.option(names, metavar, help, action="append", **settings)

    def flag(self, names: str, help: str, action: str = "store_true", **settings: Any) -> None:
        self._add(names, help=help, action=action, **settings)

    def switch(self, name: str, help: str, default: bool | None = None) -> None:
        """Declare --name and --no-name."""
        self._add(name, help=help, action=argparse.BooleanOptionalAction, default=default)

    def _add(self, names: str, **settings: Any) -> None:
        action = self._section.add_argument(*names.split(), **settings)
        self._takes_value |= dict.fromkeys(action.option_strings, action.nargs != 0)

    def parse(self, arguments: Sequence[str]) -> dict[str, Any]:
        """Hand argparse the one form that it never misreads: --name=value ... -- argument ..."""
        options, positionals, words = [], list[str](), iter(arguments)
        for word in words:
            name = word.partition("=")[0] if word.startswith("--") else word[:2]
            if word == "--":
                positionals += words
            elif word == "-" or not word.startswith("-"):
                positionals.append(word)
            elif name not in self._takes_value:
                self.refuse("option", word.partition("=")[0], self._takes_value)
            else:
                is_split = word == name and self._takes_value[name]
                options.append(f"{name}={next(words, '--')}" if is_split else word)
                if options[-1] == f"{name}=--":
                    self.error(f"{name} needs a value")
        values, left = self.parse_known_args([*options, "--", *positionals])
        if extra := [word for word in left if word != "--"]:
            self.error(f"Too many arguments: {' '.join(extra)}")
        return vars(values)

    def refuse(self, kind: str, word: str, known: Iterable[str]) -> NoReturn:
        from difflib import get_close_matches

        near = " or ".join(get_close_matches(word, list(known), n=2))
        self.error(f"No such {kind}: {word}" + (f". Did you mean {near}?" if near else ""))

    def error(self, message: str) -> NoReturn:
        note(f"usage: {self.usage}")
        note(f"Try '{self.prog} --help' for help.")
        note(f"Error: {message[:1].upper()}{message[1:]}")
        self.exit(2)


def whole_number(least: int, most: int | None = None) -> Callable[[str], int]:
    """Return the `type` of an option whose value has bounds."""

    def integer(text: str) -> int:  # argparse names it: "invalid integer value".
        if int(text) < least or (most is not None and int(text) > most):
            end = "up" if most is None else f"to {most}"
            raise argparse.ArgumentTypeError(f"{text} is not a whole number from {least} {end}")
        return int(text)

    return integer
