"""A machine with two emulated GPUs, for programs that are started with `environment`."""

import os
import subprocess
import sys
from pathlib import Path

from tui.engine.devices.emulator import libraries
from tui.engine.toolchain.tools import header_folders

HERE = Path(__file__).parent


def environment(folder):
    includes = [f"-I{each}" for each in (libraries.HERE, *header_folders())]
    for source, library in (("libcuda", "libcuda.so.1"), ("libnvml", "libnvidia-ml.so.1")):
        command = ["g++", "-std=c++17", "-shared", "-fPIC", *includes, HERE / f"{source}.cpp"]
        subprocess.run([*command, f"-Wl,-soname,{library}", "-o", folder / library], check=True)
    return {
        "LD_LIBRARY_PATH": str(folder),
        "PYTHONPATH": os.pathsep.join(
            [str(HERE.parents[1]), os.environ.get("PYTHONPATH", "")]
        ).rstrip(":"),
        "STANDIN_FOLDER": str(folder),
        "STANDIN_PYTHON": sys.executable,
    }
