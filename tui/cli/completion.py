"""`gpulens completion SHELL`, and the answers that the shell then asks for."""

import os
from argparse import ArgumentParser, Namespace
from typing import Any

import argcomplete
from argcomplete.completers import FilesCompleter

from tui.cli.main import COMMANDS, parser_of


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", type=str.lower, choices=("bash", "zsh", "fish"))


def run(arguments: Namespace) -> int:
    print(argcomplete.shellcode(["gpulens"], shell=arguments.shell))
    return 0


def answer_the_shell() -> None:
    """Does not return. Only the command that is being typed is imported."""
    typed = os.environ["COMP_LINE"][: int(os.environ["COMP_POINT"])]
    finished = f"{typed}.".split()[1:-1]
    if finished and (name := finished[0]) in COMMANDS:
        parser = ArgumentParser()
        parser.add_subparsers().add_parser(name, parents=[parser_of(name)], add_help=False)
    else:
        parser = parser_of(None)

    others = FilesCompleter() if finished else _FirstWord()
    argcomplete.autocomplete(parser, always_complete_options=False, default_completer=others)


class _FirstWord(FilesCompleter):
    def __call__(self, prefix: str, **others: Any) -> list[str]:
        return [*COMMANDS, *super().__call__(prefix, **others)]
