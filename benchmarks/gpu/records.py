"""The samples under the machine's own tools. Their profile and trace are kept for the demo."""

import gzip
import json
import shutil
import sys
from importlib.util import find_spec

from benchmarks.gpu.launches import SPEC, passes
from benchmarks.gpu.part import Part, Verdicts, verdict
from benchmarks.gpu.program import sample_cases
from tui.demo import sample_folder
from tui.engine.analysis.inputs import open_paths
from tui.engine.analysis.profile_links import link
from tui.engine.project.options import Options
from tui.engine.toolchain import tools

_PROGRAM = sys.executable, "-m", "benchmarks.gpu.program"
_PAGES = {
    "raw": ["--page", "raw"],
    "details": ["--page", "details"],
    "source_sass": ["--page", "source", "--print-source", "sass"],
}


def profile(part: Part) -> Verdicts:
    """A report needs ncu to open, so its pages are kept as CSV too."""
    if not ((ncu := tools.find("ncu")) or tools.find("nsys")):
        yield "unheld gpulens profile: neither ncu nor nsys is installed"
        return
    yield part.gpulens(
        "profile", "--out", part.demo / "samples", "--print", "--", *_PROGRAM
    ).verdict
    made = [file for file in part.demo.glob("samples.*") if file.name.endswith(("ncu-rep", ".csv"))]
    for report in part.demo.glob("samples.ncu-rep"):
        for page, options in _PAGES.items():
            done = part.run(ncu, "--import", report, "--csv", *options, is_logged=False)
            (part.demo / f"samples.{page}.csv").write_text(done.output)
    if made:
        linked = link(open_paths([*made, *sample_folder().glob("*.cu")], Options()), Options())
        matched = sum(bool(k.launches) and k.input.endswith(".cu") for k in linked.kernels)
        wanted = len([*sample_cases()])
        yield verdict(matched == wanted, f"kernels matched to their source: {matched} of {wanted}")
        yield from linked.notes
    yield from passes(part.on_gpu("run", SPEC, "--case=count", "--profile"), "run --profile, ")


def trace(part: Part) -> Verdicts:
    if find_spec("torch") is None:
        yield "unheld PyTorch's trace: PyTorch is not installed"
    else:
        file = part.demo / "samples.pt.trace.json.gz"
        yield part.run(*_PROGRAM, file, label="the samples under PyTorch's profiler").verdict
        if file.exists():
            events = json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]
            launches = sum(event.get("cat") == "kernel" for event in events)
            yield verdict(launches, f"PyTorch's trace has {launches} launches")
            yield part.gpulens("trace", file).verdict
    if (nsys := tools.find("nsys")) is None:
        yield "unheld the trace of nsys: it is not installed"
        return
    report, export = part.scratch / "samples.nsys-rep", part.demo / "samples.sqlite"
    options = "--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none", f"--output={report}"
    done = part.run(nsys, "profile", *options, *_PROGRAM, label="the samples under nsys")
    for file in part.scratch.glob("samples.*"):  # the nsys inside ncu's package leaves a .qdstrm
        shutil.copy(file, part.demo)
    if not report.exists():
        yield "unheld the trace of nsys: it made no report"
        return
    yield done.verdict
    yield part.run(nsys, "export", "--type=sqlite", f"--output={export}", report).verdict
    if export.exists():
        yield part.gpulens("trace", export).verdict


def sanitizer(part: Part) -> Verdicts:
    if not tools.find("compute-sanitizer"):
        yield "unheld gpulens run --sanitize: compute-sanitizer is not installed"
        return
    yield from passes(part.on_gpu("run", SPEC, "--case=reverse", "--sanitize"))
    done = part.on_gpu("run", SPEC, "--case=overrun", "--sanitize", status=1)
    found = done.cases.get("overrun", {}).get("sanitizer") or [{}]
    yield verdict(
        found[0].get("line"), f"an overrun is put on its line: {found[0] or done.verdict}"
    )
