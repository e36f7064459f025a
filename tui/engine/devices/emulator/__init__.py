"""Runs CUDA source on the CPU, for its results alone: its times mean nothing.

g++ compiles the source with `include/device.h` in place of the CUDA compiler's built-ins, and links
it to `runtime/`, which schedules threads and checks each access. `runtime.h` is what that exports.
"""

from tui.engine.base.errors import InputError
from tui.engine.model import Location


class NotEmulatedError(InputError):
    """Sound CUDA that the emulator cannot run."""

    location: Location | None = None  # that a thread reached
