"""`gpulens capture -- COMMAND`: record a script's Triton launches, and open them."""

import sys
from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path

from tui.cli import analyze
from tui.cli.launch import open_app
from tui.cli.main import parser_of
from tui.cli.output import add_format_option, note
from tui.engine.analysis.coverage import FAILED
from tui.engine.base.errors import InputError, describe_os_error
from tui.engine.base.outputs import Outputs, check_report_name, store
from tui.engine.base.words import counted
from tui.engine.devices.cuda import installed_gpu
from tui.engine.model.architecture import arch_number
from tui.engine.project.options import Options, parse_arch
from tui.engine.toolchain.profilers import usual_stem
from tui.engine.toolchain.targets import DEFAULT_ARCH
from tui.engine.toolchain.triton import captures
from tui.engine.toolchain.triton.pythons import described_gpu
from tui.engine.workspace.settings import read_settings

TAKES_A_COMMAND = True


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--arch", metavar="sm_90", help="default: the installed GPU's. For another, no kernel runs")
    add("--out", type=Path, metavar="FILE", help="default: a new one in the user's data folder")
    add("--force", action="store_true", help="replace an earlier file of that name")
    add("--print", action="store_true", help="print the findings, as it does with no terminal")
    add_format_option(parser)
    add("command", nargs=REMAINDER, metavar="-- COMMAND", help="as in python train.py, or pytest")


def run(arguments: Namespace) -> int:
    command, out = arguments.command[arguments.command[:1] == ["--"] :], arguments.out
    if not command:
        raise InputError("Give a command, as in: gpulens capture -- python script.py")
    outputs = Outputs(map(Path, command))
    if out:
        check_report_name(out)
        outputs.check(out)
        if out.is_dir() or (out.exists() and not arguments.force):
            raise InputError(f"{out} exists. Choose another --out, or replace a file with --force.")
    gpu, arch = installed_gpu(), arguments.arch and parse_arch(arguments.arch)
    runs = gpu is not None and arch_number(arch or gpu.arch) == arch_number(gpu.arch)
    captured = captures.capture(command, None if runs else described_gpu(arch or DEFAULT_ARCH))
    has_failed = _note_ending(captured)
    if not (entries := captured.bundle.manifest.entries):
        raise InputError(
            "Its kernels are for neither NVIDIA's nor AMD's GPUs, so gpulens cannot read them."
            if captured.has_foreign
            else f"{command[0]} launched no Triton kernel. A Python started with -I, -E or -S is "
            "not seen, nor are torch.compile's kernels: open its output code for those."
        )
    if out:
        outputs.write(out, captures.packed(captured.bundle), is_private=True)  # it holds source
    else:
        script = next((Path(word).stem for word in command if word.endswith(".py")), "capture")
        store(
            out := Path(f"{usual_stem(script)}{captures.SUFFIX}"), captures.packed(captured.bundle)
        )
    functions = counted(len({(entry.file, entry.function) for entry in entries}), "kernel")
    note(f"Saved {counted(len(entries), 'variant')} of {functions} as {out}")
    try:
        captures.remember(captured.bundle.manifest)
    except OSError as error:
        note(f"Their arguments could not be kept for their files: {describe_os_error(error)}")
    else:
        note("Their Python files now open with these arguments.")
    is_printed = arguments.print or arguments.format == "json"
    if not is_printed and sys.stdin.isatty() and sys.stdout.isatty():
        open_app([out], Options(), read_settings())
    words = ["--format", arguments.format, "--", str(out)]
    status = analyze.run(parser_of("analyze").parse_args(words))
    return FAILED if has_failed else status


def _note_ending(captured: captures.Captured) -> bool:
    """Say how the command ended, and tell whether it failed of itself."""
    if captured.has_skipped:
        note("No kernel ran, so what the script printed after its first launch is left out.")
    if captured.stopped_before:
        note(f"It was ended as it was about to {captured.stopped_before}, with nothing computed.")
    elif captured.status:
        why = ", as it may where it checks results" if captured.has_skipped else ""
        note(f"The command ended with status {captured.status}{why}. Launches may be missing.")
    return bool(captured.status) and not captured.has_skipped
