"""Exports in the profilers' layouts, with made-up figures, of code that the tests compile."""

import csv
import re

from tests.helpers import opened, run_tool
from tui.engine.base.files import Scratch
from tui.engine.toolchain.runnable import cubin_for

START = 0x7F0000100000
TRACE = """Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,StcSMem (MB),\
DymSMem (MB),Bytes (MB),Throughput (MB/s),SrcMemKd,DstMemKd,Device,Ctx,GreenCtx,Strm,Name
100,900,1,,,,,,,,,,4.194,4660.0,Pageable,Device,NVIDIA A40 (1),1,,7,[CUDA memcpy Host-to-Device]
"""


def trace(*launches):
    """Each is a kernel's name, its registers and its nanoseconds."""
    row = '1,{2},2,84,2,1,32,8,1,{1},0.000,0.000,,,,,NVIDIA A40 (1),1,,7,"{0}"\n'
    return TRACE + "".join(row.format(*each) for each in launches)


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
    return path


def source_page(source, arch, path):
    """As ncu would export it: absolute addresses, and no labels. Each use of a load is sampled."""
    scratch = Scratch()
    cubin, rows = scratch.path / "unit.cubin", []
    cubin.write_bytes(cubin_for(source, arch, "13.0"))
    names = {each.symbol: each.signature for each in opened(cubin).kernels}
    for symbol, body in re.findall(
        r"^\.text\.(\S+):(.*?)(?=^//-|\Z)", run_tool("nvdisasm", "-c", cubin), re.S | re.M
    ):
        rows += [
            ["Kernel Name", names[symbol]],
            ["Address", "Source", "# Samples", "stall_long_sb"],
        ]
        places = {symbol: "0"}
        for labels, offset in re.findall(r"((?:^\S+:\n)+)\s*/\*([0-9a-f]+)\*/", body, re.M):
            places.update(dict.fromkeys(labels.replace(":", "").split(), offset))

        def absolute(match, places=places):
            return hex(START + int(places[match[1]], 16)) if match[1] in places else "0x0"

        for offset, text in re.findall(r"/\*([0-9a-f]+)\*/\s+([^;]*);", body):
            plain = re.sub(r"`\(([^)]*)\)", absolute, text.partition("(*")[0].strip())
            samples = 7 * plain.startswith("FFMA")
            rows.append([hex(START + int(offset, 16)), f"      {plain}", samples, samples])
    return write_rows(path, rows)
