# ruff: noqa
# Made up, in the form that Inductor writes. Running it would fail at its first import.
from torch._inductor.async_compile import AsyncCompile

async_compile = AsyncCompile()

# Topologically Sorted Source Nodes: [turned, total], Original ATen: [aten.t, aten.add]
triton_poi_fused_add_t_0 = async_compile.triton(
    "triton_poi_fused_add_t_0",
    """
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
from torch._inductor.runtime.hints import DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.pointwise(
    size_hints={'x': 1048576},
    filename=__file__,
    triton_meta={'signature': {'in_ptr0': '*fp32', 'out_ptr0': '*fp32', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', index=0, cc=80), 'constants': {}, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (2,): [['tt.divisibility', 16]]}]},
    inductor_meta={'autotune_hints': set(), 'kernel_name': 'triton_poi_fused_add_t_0'},
)
@triton.jit
def triton_poi_fused_add_t_0(in_ptr0, out_ptr0, xnumel, XBLOCK : tl.constexpr):
    xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)[:]
    x0 = xindex % 1024
    x1 = xindex // 1024
    tmp0 = tl.load(in_ptr0 + (x1 + 1024*x0), None)
    tl.store(out_ptr0 + (xindex), tl_math.abs(tmp0) + 1.0, None)
""",
    device_str="cuda",
)


def call(given, result):
    triton_poi_fused_add_t_0.run(given, result, 1048576, stream=0)
