"""Stand-ins for ncu and nsys. They run the program, and replay real exports or a made-up trace.

STANDIN_EXPORTS is the exports' path without its endings. STANDIN_NCU_SAYS is an error to fail with.
STANDIN_TRACE_REPORT is the one name under which nsys knows its list of launches.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

tool, *words = sys.argv[1:]
with Path(os.environ["STANDIN_CALLS"]).open("a") as calls:
    print(json.dumps([tool, *words]), file=calls)
options = dict(each.split("=", 1) for each in words if each.startswith("--") and "=" in each)
known_report = os.environ.get("STANDIN_TRACE_REPORT", "cuda_gpu_trace")

if words == ["--version"]:
    print("Version 2026.1")
elif "--import" in words:
    report = Path(words[words.index("--import") + 1]).read_bytes()[4:].decode()
    page = words[words.index("--page") + 1]
    export = Path(
        f"{report}.{f'source_{words[-1]}'.replace(',', '_') if page == 'source' else page}.csv"
    )
    print(export.read_text() if export.exists() else "", end="")
elif words[0] == "stats" and options["--report"] != known_report:
    print(f"ERROR: Report '{options['--report']}' could not be found.")
elif words[0] == "stats":
    print(f"Generating SQLite file\nProcessing...\n{os.environ['STANDIN_TRACE']}")
else:
    command = words[next(at for at, each in enumerate(words) if at and each[0] != "-") :]
    if tool == "ncu" and (error := os.environ.get("STANDIN_NCU_SAYS")):
        sys.exit("\n".join(f"==ERROR== {each}" for each in error.splitlines()))
    signal.signal(signal.SIGINT, lambda *_: None)  # the program ends, and the report is saved
    print("==PROF== Connected to process 1" if tool == "ncu" else "Collecting data...", flush=True)
    status = subprocess.run(command).returncode
    print('==PROF== Profiling "gemm" - 0: 0%....50%....100% - 9 passes' if tool == "ncu" else "")
    written = options.get("--export") or options["--output"]
    Path(written).write_bytes(b"NVR\0" + os.environ["STANDIN_EXPORTS"].encode())
    sys.exit(status)
