"""NVRTC and nvJitLink as a script: a request as JSON on standard input, the reply on standard
output, and files in the working folder. In a process of their own they can be cancelled, and a
compiler crash spares the app."""

import ctypes
import json
import sys
from pathlib import Path
from typing import Any


def compile_source(request: dict[str, Any]) -> dict[str, Any]:
    if request["library"]:
        ctypes.CDLL(request["library"])  # the bindings take one that is already loaded
    from cuda.bindings import nvrtc

    def fetch(kind: str) -> bytes:
        _, size = getattr(nvrtc, f"nvrtcGet{kind}Size")(program)
        buffer: bytes = b" " * size
        getattr(nvrtc, f"nvrtcGet{kind}")(program, buffer)
        return buffer

    headers = request["headers"]  # in place of the files of those names
    names, texts = ([text.encode() for text in side] for side in (headers, headers.values()))
    _, program = nvrtc.nvrtcCreateProgram(
        request["text"].encode(), b"unit.cu", len(names), texts, names
    )
    for expression in request["instantiate"]:
        nvrtc.nvrtcAddNameExpression(program, expression.encode())
    options = [option.encode() for option in request["options"]]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    succeeded = status == nvrtc.nvrtcResult.NVRTC_SUCCESS
    if succeeded:
        Path("unit.cubin").write_bytes(fetch("CUBIN"))
        Path("unit.ptx").write_bytes(fetch("PTX").rstrip(b"\0"))
    log = fetch("ProgramLog").rstrip(b"\0").decode(errors="replace")
    reply = {**describe_nvrtc(request), "library": request["library"] or _loaded("nvrtc")}
    return {**reply, "succeeded": succeeded, "log": log}


def describe_nvrtc(request: dict[str, Any]) -> dict[str, Any]:
    from cuda.bindings import nvrtc

    _, major, minor = nvrtc.nvrtcVersion()
    return {"compiler": f"NVRTC {major}.{minor}", "targets": nvrtc.nvrtcGetSupportedArchs()[1]}


def assemble(request: dict[str, Any]) -> dict[str, Any]:
    from cuda.bindings import nvjitlink

    def fetch(kind: str) -> bytes:
        buffer = bytearray(getattr(nvjitlink, f"get_{kind}_size")(linker))
        getattr(nvjitlink, f"get_{kind}")(linker, buffer)
        return bytes(buffer)

    reply = {**describe_nvjitlink(request), "library": _loaded("nvJitLink")}
    try:
        linker = nvjitlink.create(len(request["options"]), request["options"])
    except nvjitlink.nvJitLinkError:
        return {**reply, "succeeded": False, "log": "Unsupported gpu architecture"}
    try:
        if "text" in request:
            text = request["text"].encode() + b"\0"
            nvjitlink.add_data(linker, nvjitlink.InputType.PTX, text, len(text), "unit.ptx")
        for cubin in request.get("cubins", ()):
            nvjitlink.add_file(linker, nvjitlink.InputType.CUBIN, cubin)
        nvjitlink.complete(linker)
        Path("unit.cubin").write_bytes(fetch("linked_cubin"))
        succeeded, log = True, fetch("info_log")
    except nvjitlink.nvJitLinkError:
        succeeded, log = False, fetch("error_log")
    return {**reply, "succeeded": succeeded, "log": log.rstrip(b"\0").decode(errors="replace")}


def describe_nvjitlink(request: dict[str, Any]) -> dict[str, Any]:
    from cuda.bindings import nvjitlink

    return {"compiler": "nvJitLink {}.{}".format(*nvjitlink.version())}


def _loaded(library: str) -> str:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    return str(load_nvidia_dynamic_lib(library).abs_path)


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    actions = (compile_source, describe_nvrtc, assemble, describe_nvjitlink)
    try:
        answer = next(each for each in actions if each.__name__ == asked["action"])(asked)
    except (ImportError, OSError, RuntimeError) as error:
        # The bindings raise when a library is absent. Only a failed write has an error number.
        kind = "failure" if getattr(error, "errno", None) else "missing"
        answer = {kind: str(error).partition("\n")[0]}
    print("\n" + json.dumps(answer))
