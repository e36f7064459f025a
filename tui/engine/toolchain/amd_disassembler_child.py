"""Disassembles with AMD's build of LLVM, in a process of its own, since LLVM may abort.

It is given the library, a target, its features and a file, and on standard input the start and
size of each function. It imports nothing of gpulens, so that it starts at once.
"""

import ctypes
import json
import sys
from array import array

_LONGEST = 4  # words of an instruction


def main(library: str, arch: str, features: str, file: str) -> None:
    llvm = ctypes.CDLL(library)
    for part in ("TargetInfo", "TargetMC", "Disassembler"):
        getattr(llvm, f"LLVMInitializeAMDGPU{part}")()
    create, disassemble = llvm.LLVMCreateDisasmCPUFeatures, llvm.LLVMDisasmInstruction
    create.restype, disassemble.restype = ctypes.c_void_p, ctypes.c_size_t
    disassemble.argtypes = [
        ctypes.c_void_p,
        ctypes.c_char_p,
        *[ctypes.c_uint64] * 2,
        ctypes.c_char_p,
        ctypes.c_size_t,
    ]
    context = create(b"amdgcn-amd-amdhsa", arch.encode(), features.encode(), None, 0, None, None)
    line, texts, functions = ctypes.create_string_buffer(512), list[str](), []
    known: dict[bytes, int] = {}  # most encodings come many times, and none starts another
    with open(file, "rb") as stream:  # noqa: PTH123
        image = stream.read()
    for start, size in json.load(sys.stdin):
        code, at, offsets, numbers = image[start : start + size], 0, array("q"), array("q")
        while at < size - 3:
            for length in (4, 8, 12):
                if (number := known.get(code[at : at + length])) is not None:
                    break
            else:
                window = code[at : at + 4 * _LONGEST]
                length, number = disassemble(context, window, len(window), 0, line, 512), len(texts)
                if length:
                    known[window[:length]] = number
                texts.append(line.value.decode() if length else f".long 0x{window[3::-1].hex()}")
            offsets.append(at)
            numbers.append(number)
            at += length or 4
        functions.append((offsets.tolist(), numbers.tolist()))
    sys.stdout.write(json.dumps({"texts": texts, "functions": functions}))


if __name__ == "__main__":
    main(*sys.argv[1:])
