"""Which GPU a name means."""

import re

from tui.engine.base.errors import InputError
from tui.engine.base.words import capitalised
from tui.engine.devices.cuda import installed_driver
from tui.engine.devices.ranks import own_rank
from tui.engine.model.architecture import Gpu


def default_gpu() -> Gpu | None:
    """Ranks on one node take its GPUs in turn. Where each sees only its own, that is the first."""
    gpus, rank = installed_driver().gpus, own_rank()
    return gpus[(rank.on_node if rank else 0) % len(gpus)] if gpus else None


def why_no_gpu() -> str:
    return f"{capitalised(installed_driver().problem or 'the driver lists no GPU')}."


def find_gpu(text: str) -> Gpu:
    """Find a GPU from cuda, cuda:1, or the start of a UUID as nvidia-smi prints it."""
    match = re.fullmatch(
        r"(?:cuda|gpu)(?::(\d{1,4}))?|(?:gpu|mig)-([0-9a-f-]+)", text.strip().lower()
    )
    if match is None:
        raise InputError(f"'{text}' is not a device. Write cpu, cuda, cuda:0 or a GPU's UUID.")
    default, gpus = default_gpu(), installed_driver().gpus
    if default is None:
        raise InputError(f"There is no GPU to measure. {why_no_gpu()}")
    if not (match[1] or match[2]):
        return default
    found = [
        g for g in gpus if (g.uuid.startswith(match[2]) if match[2] else g.index == int(match[1]))
    ]
    if len(found) != 1:
        known = ", ".join(f"{gpu.address} ({gpu.name})" for gpu in gpus)
        raise InputError(f"'{text}' is not one of the visible GPUs: {known}.")
    return found[0]
