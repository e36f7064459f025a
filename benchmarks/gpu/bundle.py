"""`python -m benchmarks.gpu.bundle [3.12 ...]`: the GPU check and its packages, in one folder.

The other machine needs NumPy and the wheels of NVIDIA's that PyTorch 2.11 brings, and no pip.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER, MOST_BYTES = ROOT / "gpu-bundle", 60 * 10**6
_PYTHONS = ("3.11", "3.12", "3.13")
_COPIED = ("benchmarks", "gpulens", "sample_data", "tests/kernels/running", "tui")
_THEIRS = ("numpy", "cuda-python", "nvidia-cuda-nvrtc", "nvidia-nvjitlink")
_UNUSED = ("llvmlite", "matplotlib", "pillow")  # the CPU's own loops, and images
_HEADERS = ("nvidia-cuda-runtime", "nvidia-cuda-crt", "nvidia-cuda-cccl")
_START = "from benchmarks.gpu_check import main\n\nraise SystemExit(main())\n"
# NVIDIA's pathfinder looks in each prefix's site-packages, and not on the PYTHONPATH.
_CUSTOMISATION = "import site\n\nsite.PREFIXES.insert(0, {!r})\n"


def requirements() -> list[str]:
    """All of gpulens's, so that a new one is never forgotten. Headers suit the oldest NVRTC."""
    texts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    by_name = {re.split(r"[^\w-]", text)[0]: text.partition(";")[0] for text in texts}
    return [
        f"{name}==13.0.*" if name in _HEADERS else text
        for name, text in by_name.items()
        if name not in (*_THEIRS, *_UNUSED)
    ]


def _download(python: str, wheels: Path) -> None:
    systems = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(5, 29))]
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:"]
    command += [f"--platform={system}_{platform.machine()}" for system in systems]
    with tempfile.TemporaryDirectory() as scratch:
        options = f"--python-version={python}", f"--dest={scratch}"
        subprocess.run([*command, *options, *requirements()], check=True)
        for wheel in Path(scratch).iterdir():
            if not wheel.name.startswith("numpy-"):
                shutil.copy(wheel, wheels)


def _suits_this_python(wheel: Path) -> bool:
    *_, python, abi, _ = wheel.stem.split("-")
    own = f"cp3{sys.version_info.minor}"
    is_older = python.startswith("cp3") and int(python.split(".")[0][3:]) <= sys.version_info.minor
    return abi in ("none", own) or (abi == "abi3" and is_older)


def unpacked(prefix: Path) -> dict[str, str]:
    """Unpack the bundle's wheels, if there is a bundle. Returns the variables that select them."""
    wheels = [wheel for place in (ROOT, FOLDER) for wheel in sorted(place.glob("wheels/*.whl"))]
    if not wheels:
        return {}
    packages = prefix / sys.platlibdir / f"python3.{sys.version_info.minor}" / "site-packages"
    suited = {wheel.name.partition("-")[0]: wheel for wheel in filter(_suits_this_python, wheels)}
    if lacking := {wheel.name.partition("-")[0] for wheel in wheels} - suited.keys():
        remedy = f"make gpu-bundle PYTHONS=3.{sys.version_info.minor}"
        print(f"The bundle lacks {', '.join(sorted(lacking))} for this Python. Run: {remedy}")
    for wheel in suited.values():
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(packages)
    for program in packages.glob("nvidia/*/bin/*"):
        program.chmod(0o755)
    (packages / "sitecustomize.py").write_text(_CUSTOMISATION.format(str(prefix)))
    paths = filter(None, (str(packages), os.environ.get("PYTHONPATH")))
    return {"PYTHONPATH": os.pathsep.join(paths)}


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    for name in _COPIED:
        shutil.copytree(ROOT / name, FOLDER / name, ignore=shutil.ignore_patterns("__pycache__"))
    (FOLDER / "__main__.py").write_text(_START)
    (FOLDER / "wheels").mkdir()
    for python in sys.argv[1:] or _PYTHONS:
        _download(python, FOLDER / "wheels")
    size = sum(file.stat().st_size for file in FOLDER.rglob("*"))
    print(f"{FOLDER.name}/ takes {size / 1e6:.1f} MB. Beside a GPU, run: python3 {FOLDER.name}")
    if size > MOST_BYTES:
        raise SystemExit(f"That is over {MOST_BYTES // 10**6} MB. Name fewer with PYTHONS=3.12.")


if __name__ == "__main__":
    main()
