"""Arrays from .npy files and images."""

import warnings
from pathlib import Path
from tokenize import TokenError

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.user_files import head_of
from tui.engine.devices.launch import Array
from tui.engine.spec.element_types import DType, is_float

IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
MOST_PIXELS = 1 << 26
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_MODES = {1: "L", 2: "LA", 3: "RGB"}


def read_array(path: Path) -> Array:
    """Mapped, so that its size can be refused before it is read."""
    if not head_of(path).startswith(b"\x93NUMPY"):
        raise InputError(f"{path} is not a .npy file. numpy.save writes one.")
    try:
        values: Array = np.load(path, mmap_mode="r", allow_pickle=False)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error
    except (ValueError, TypeError, EOFError, OverflowError, SyntaxError, TokenError) as error:
        raise InputError(f"{path} is not a whole .npy file of numbers.") from error
    if values.dtype.kind not in "fiub":
        raise InputError(f"{path} holds {values.dtype}, not plain numbers.")
    return values


def read_image(path: Path, kind: DType, channels: int) -> Array:
    """A float type takes its levels from 0 to 1."""
    levels = _levels(path, channels)
    if levels.dtype.kind == "f":
        return levels
    if is_float(kind):
        most = 255 if levels.dtype == np.uint8 else 65535
        if levels.min() < 0 or levels.max() > most:
            raise InputError(f"{path} has levels of over 16 bits. Give it an integer type.")
        scaled: Array = (np.arange(most + 1) / most).astype(kind)[levels]
        return scaled
    return levels.view(np.int8) if kind == np.int8 and levels.itemsize == 1 else levels


def _levels(path: Path, channels: int) -> Array:
    from PIL import Image

    head_of(path)
    too_large = InputError(f"{path} has over {MOST_PIXELS:,} pixels, the limit for an image.")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            if image.mode[0] not in "IF":
                return np.asarray(image.convert(_MODES.get(channels, "RGBA")))
            if channels != 1:  # converting would clip its levels at 255
                hint = 'Give it the shape ["rows", "columns"].'
                raise InputError(f"{path} is grey, of more than 8 bits. {hint}")
            return np.asarray(image)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, SyntaxError, TypeError) as error:
        raise InputError(f"{path} is not an image, or is damaged.") from error
