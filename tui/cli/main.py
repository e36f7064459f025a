"""The `gpulens` command: picks the subcommand, and turns failures into an exit status."""

import os
import signal
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

from tui import __version__
from tui.cli.output import note
from tui.engine.base import plugins
from tui.engine.base.errors import InputError, describe_os_error
from tui.engine.base.files import working_folder
from tui.engine.base.garbage import collect_rarely
from tui.engine.base.text_table import text_table
from tui.engine.base.words import capitalised

# Each is a module here with `configure(parser)` and `run(arguments)`, imported only when used.
COMMANDS = {
    "analyze": "print the kernels and findings of source, binaries or results",
    "estimate": "model each launch's time, what limits it, and where it goes, with no GPU",
    "counters": "print what a profile measured: verdicts, stalls, the memory graph, every metric",
    "trace": "say where a traced program's time goes: compute, communication, copies or idle",
    "profile": "run a program under ncu or nsys, and open the result",
    "capture": "record the Triton launches of a script, with or without a GPU, and open them",
    "diff": "compare two builds or profiles, and fail on a regression",
    "topology": "print a GPU's memories from an MT4G file",
    "occupancy": "calculate blocks per SM, and what would fit more",
    "roofline": "measure the ceilings of this CPU and GPU, or read them from files",
    "run": "launch a spec's kernel, on a GPU or in the emulator, and show its time and buffers",
    "test": "check specs' results and budgets, for CI",
    "tune": "try a spec's block sizes, defines and template arguments, and rank them",
    "plugins": "list the rules, readers and checks that other packages add",
    "lsp": "serve findings, costs and fixes to an editor, by the Language Server Protocol",
    "completion": "print the script that completes these commands in bash, zsh or fish",
    "doctor": "say which tools, driver and GPU were found",
}
BAD_INPUT = 2
_ENDINGS = (signal.SIGHUP, signal.SIGTERM)


def main(argv: Sequence[str] | None = None) -> int:
    if "_ARGCOMPLETE" in os.environ:
        import_module("tui.cli.completion").answer_the_shell()
    for stream in ("stdin", "stdout", "stderr"):
        if getattr(sys, stream) is None:  # it was closed, as by `>&-`
            setattr(sys, stream, open(os.devnull, "r+"))  # noqa: PTH123, SIM115
    words = list(sys.argv[1:] if argv is None else argv)
    name = words.pop(0) if words and words[0] in COMMANDS else None
    command, parser = _module_of(name), parser_of(name)
    takes_a_command = getattr(command, "TAKES_A_COMMAND", False)  # whose options are not ours
    arguments = (parser.parse_args if takes_a_command else parser.parse_intermixed_args)(words)
    collect_rarely()
    with _unwinding_on_signals():
        return _run(name, command, arguments)


def _run(name: str | None, command: ModuleType, arguments: Namespace) -> int:
    try:
        status: int = command.run(arguments)
        sys.stdout.flush()
        for text in plugins.breakages() if name not in (None, "plugins") else ():
            note(text)
    except InputError as error:
        note(f"gpulens: {error}")
        return BAD_INPUT
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        _drop_output()
        return 128 + signal.SIGPIPE
    except OSError as error:  # such as a full disk, which any step can meet
        is_lost = error.filename is None and not os.path.isdir(working_folder())
        note(f"gpulens: {'The working folder is gone.' if is_lost else describe_os_error(error)}")
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
        return BAD_INPUT
    return status


def _drop_output() -> None:
    """Discard buffered output, or exiting would flush it again, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """A program that calls `main` gets its handlers back, unless a signal is ending it."""
    heeded = (e for e in _ENDINGS if signal.getsignal(e) is not signal.SIG_IGN)  # as under nohup
    before = {ending: signal.signal(ending, _unwind) for ending in heeded}
    try:
        yield
    finally:
        for ending, handler in before.items():
            if signal.getsignal(ending) is not _ignore:
                signal.signal(ending, handler)


def _ignore(number: int, frame: object) -> None:
    """Unlike SIG_IGN, this is not passed on to children."""


def _unwind(number: int, frame: object) -> None:
    """Unwinding stops compilers and removes scratch files. A second signal must not cut it."""
    for ending in _ENDINGS:
        signal.signal(ending, _ignore)
    sys.exit(128 + number)


def _module_of(name: str | None) -> ModuleType:
    return import_module(f"tui.cli.{name or 'launch'}")


def parser_of(name: str | None) -> ArgumentParser:
    """The parser of that command, or of the app."""
    _module_of(name).configure(parser := _bare_parser(name))
    return parser


def _bare_parser(name: str | None) -> ArgumentParser:
    if name:
        return ArgumentParser(f"gpulens {name}", description=f"{capitalised(COMMANDS[name])}.")
    rows = [(f"  gpulens {command}", about) for command, about in COMMANDS.items()]
    commands = "\n".join(text_table(rows, left=(0, 1)))
    parser = ArgumentParser(
        "gpulens",
        description="Open GPU kernels in the terminal, with findings beside source, PTX and SASS.",
        epilog=f"commands, each with its own --help:\n{commands}",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"gpulens {__version__}")
    return parser
