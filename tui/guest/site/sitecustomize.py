"""Starts recording launches in every Python that `gpulens capture` runs, which imports this."""

import importlib.machinery
import importlib.util
import runpy
import sys
from pathlib import Path

_HERE = Path(__file__).parent

runpy.run_path(str(_HERE.parent / "start.py"))["guest_module"]("capturing").install()

# This one hides the environment's own.
_others = [folder for folder in sys.path if Path(folder) != _HERE]
if (_spec := importlib.machinery.PathFinder.find_spec("sitecustomize", _others)) and _spec.loader:
    _spec.loader.exec_module(importlib.util.module_from_spec(_spec))
