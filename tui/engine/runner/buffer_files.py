"""A buffer in a line of words, as a picture, or as .npy."""

from io import BytesIO
from pathlib import Path

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.outputs import Outputs
from tui.engine.devices.launch import Array
from tui.engine.spec.element_types import is_float

_NOT_FINITE = (255, 0, 255)


def as_plane(values: Array, width: int | None = None) -> Array:
    """Rows and columns of doubles. A line is folded, and its last row ends in NaNs."""
    numbers = values.astype(np.float64)
    if numbers.ndim > 1:
        # An image's channels lie side by side, and other arrays' planes one under another.
        is_image = numbers.ndim == 3 and numbers.shape[2] <= 4
        return numbers.reshape((len(numbers), -1) if is_image else (-1, numbers.shape[-1]))
    width = min(width or int(np.ceil(np.sqrt(numbers.size))), numbers.size)
    return np.pad(numbers.ravel(), (0, -numbers.size % width), constant_values=np.nan).reshape(
        -1, width
    )


def _levels(values: Array) -> Array:
    """Colours are kept. Anything else goes from black at its least to white at its most."""
    if values.ndim == 3 and values.shape[2] in (3, 4):
        scale = 255 if is_float(values.dtype) else 1
        return np.clip(np.nan_to_num(values.astype(np.float64)) * scale + 0.5, 0, 255).astype(
            np.uint8
        )
    plane = as_plane(values)
    is_finite = np.isfinite(plane)
    low = np.min(plane, where=is_finite, initial=np.inf)
    high = np.max(plane, where=is_finite, initial=-np.inf)
    if values.dtype == np.uint8:
        low, high = 0, 255
    with np.errstate(all="ignore"):
        grey = np.nan_to_num(255 * (plane - low) / ((high - low) or 1) + 0.5, posinf=0, neginf=0)
    return np.where(is_finite[..., None], grey[..., None], _NOT_FINITE).astype(np.uint8)


def write_buffer(values: Array, path: Path, outputs: Outputs) -> None:
    content = BytesIO()
    if path.suffix.lower() == ".npy":  # which has no bfloat16
        np.save(content, values.astype(np.float32) if values.dtype.kind == "V" else values)
    elif path.suffix.lower() == ".png":
        from PIL import Image

        Image.fromarray(_levels(values)).save(content, "PNG")
    else:
        raise InputError(f"{path} does not end in .npy or .png.")
    outputs.write(path, content.getvalue())


def summary(name: str, values: Array) -> str:
    numbers = values.astype(np.float64)
    finite, nans = numbers[np.isfinite(numbers)], int(np.isnan(numbers).sum())
    parts = [f"{name}: {values.dtype} {list(values.shape)}"]
    if finite.size:
        parts.append(f"{finite.min():.4g} to {finite.max():.4g}, mean {finite.mean():.4g}")
    if is_float(values.dtype):
        parts += [f"{nans:,} NaN", f"{values.size - finite.size - nans:,} infinite"]
    return ", ".join(parts)
