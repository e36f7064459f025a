"""AMD's words for what NVIDIA's manuals call warps, blocks, shared memory and the like."""

import re
from collections.abc import Container

from tui.engine.base.words import capitalised

_WORDS = {
    "shared memory": "LDS",
    "local memory": "scratch",
    "stack frame": "scratch",
    "32-byte sectors": "64-byte segments",
    "sector": "segment",
    "sectors": "segments",
    "wavefront": "LDS cycle",
    "wavefronts": "LDS cycles",
    "warp": "wave",
    "warps": "waves",
    "block": "workgroup",
    "blocks": "workgroups",
    "an SM": "a CU",
    "SM": "CU",
    "SMs": "CUs",
    "capability": "target",
    "fewer register": "fewer VGPR",
    "fewer registers": "fewer VGPRs",
    "more register": "more VGPR",
    "more registers": "more VGPRs",
    "registers live": "VGPRs live",
    "registers per thread": "VGPRs",
    "tensor cores": "matrix cores",
    "generic": "flat",
    "DRAM's": "the memory's",
}
# Code in backticks, options and the names of files stay as they are typed.
_WORD = re.compile(
    rf"`[^`]*`|--[\w-]+|\S+\.\w+:\d+|\b({'|'.join(sorted(_WORDS, key=len, reverse=True))})\b",
    re.IGNORECASE,
)
_BY_LOWER_CASE = {word.lower(): other for word, other in _WORDS.items()}


def in_amds_words(text: str, unit: str = "CU", kept: Container[str] = ()) -> str:
    def translated(match: re.Match[str]) -> str:
        if match[1] is None or match[1].lower() in kept:
            return match[0]
        word = _BY_LOWER_CASE[match[1].lower()].replace("CU", unit)
        is_acronym = match[0][:2].isupper()
        opens_sentence = match.start() == 0 or text.endswith(". ", 0, match.start())
        has_capital = opens_sentence if is_acronym else match[0][0].isupper()
        return capitalised(word) if has_capital else word

    return _WORD.sub(translated, text)
