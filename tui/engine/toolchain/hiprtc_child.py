"""Compiles with hipRTC, in a process of its own: it crashes on a target that it does not know.

It is given the library, a source file, the output's name and the options.
"""

import ctypes
import sys
from pathlib import Path


def main(library: str, source: str, output: str, *words: str) -> int:
    hiprtc, program, size = ctypes.CDLL(library), ctypes.c_void_p(), ctypes.c_size_t()
    text = Path(source).read_bytes()
    hiprtc.hiprtcCreateProgram(ctypes.byref(program), text, source.encode(), 0, None, None)
    options = (ctypes.c_char_p * len(words))(*(word.encode() for word in words))
    status = hiprtc.hiprtcCompileProgram(program, len(words), options)

    def fetched(what: str) -> bytes:
        getattr(hiprtc, f"hiprtcGet{what}Size")(program, ctypes.byref(size))
        content = ctypes.create_string_buffer(size.value + 1)
        getattr(hiprtc, f"hiprtcGet{what}")(program, content)
        return content.raw[: size.value]

    sys.stderr.buffer.write(fetched("ProgramLog").rstrip(b"\0"))
    if not status:
        Path(output).write_bytes(fetched("Code"))
    return int(bool(status))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
