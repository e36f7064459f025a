"""Small AMD inputs, each built once."""

import struct
import subprocess
import tempfile
import zlib
from functools import cache
from pathlib import Path

import zstandard

from tests.helpers import KERNELS, ROOT
from tui.engine.toolchain import amd_tools

FAULTS = KERNELS / "amd" / "faults.hip"
HEADERS = ROOT / "tui/engine/toolchain/include"
SOURCE = """#include <hip/hip_runtime.h>
__device__ __forceinline__ float scaled(float v) {
    return v * 0.1;
}
__global__ void turn(const float *in, float *out, int n) {
    __shared__ float tile[32][32];
    tile[threadIdx.y][threadIdx.x] = in[(blockIdx.x * 32 + threadIdx.y) * 32 + threadIdx.x];
    __syncthreads();
    float v = tile[threadIdx.x][threadIdx.y];
    out[(blockIdx.x * 32 + threadIdx.y) * 32 + threadIdx.x] = scaled(v) + n;
}
"""
FOUND = {("accidental-fp64", 3), ("bank-conflict", 9)}
MAIN = """int main() {
    float *in, *out;
    hipMalloc(&in, 1 << 26);
    hipLaunchKernelGGL(turn, dim3(1 << 14), dim3(32, 32), 0, 0, in, out, 7);
}
"""


def clang(*words, text):
    program = amd_tools.clang()
    start = [program, "clang", "-idirafter", program.parent / "lib/include"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k").write_text(text)
        command = [*(start if program.name == "zig" else [program]), "-w", *words, "k", "-o", "out"]
        subprocess.run(command, cwd=folder, check=True)
        return Path(folder, "out").read_bytes()


@cache
def assembly(arch="gfx942", text=SOURCE, *flags):
    words = ["-x", "hip", f"--offload-arch={arch}", "--offload-device-only", "-S", "-O3"]
    words += ["--no-gpu-bundle-output", "-nogpuinc", "-nogpulib", "-gline-tables-only"]
    return clang(*words, "-fverbose-asm", "-isystem", HEADERS, *flags, text=text).decode()


@cache
def code_object(arch="gfx942", text=SOURCE, *flags):
    words = ["-x", "assembler", "-target", "amdgcn-amd-amdhsa", f"-mcpu={arch}", "-c"]
    return clang(*words, text=assembly(arch, text, *flags))


def bundle(*archs):
    members = {f"hipv4-amdgcn-amd-amdhsa--{arch}": code_object(arch) for arch in archs}
    members = {"host-x86_64-unknown-linux-gnu-": b"", **members}
    head, offset = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(members)), 4096
    for name, content in members.items():
        head += struct.pack("<QQQ", offset, len(content), len(name)) + name.encode()
        offset += len(content)
    return head.ljust(4096, b"\0") + b"".join(members.values())


def compressed(plain, version, is_zstd):
    packed = zstandard.compress(plain) if is_zstd else zlib.compress(plain)
    form = {2: "<HHIIQ", 3: "<HHQQQ"}[version]
    total = 4 + struct.calcsize(form) + len(packed)
    return b"CCOB" + struct.pack(form, version, is_zstd, total, len(plain), 0) + packed


def host_object(folder, content):
    (folder / "fatbin").write_bytes(content)
    text = '.section .hip_fatbin,"a"\n.incbin "fatbin"\n'
    subprocess.run(["as", "-o", "host.o"], input=text.encode(), cwd=folder, check=True)
    return folder / "host.o"


def places(analysis):
    return {(finding.rule, finding.location.line) for finding in analysis.findings}
