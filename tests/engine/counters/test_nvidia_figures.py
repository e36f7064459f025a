"""Operations, roofs and verdicts of NVIDIA profiles, and what their counters refute."""

from dataclasses import replace

import pytest

from tests.helpers import opened
from tests.made_up import write_rows
from tui.engine.analysis.batches import analyse_all
from tui.engine.analysis.profile_links import link
from tui.engine.counters.filters import Timed
from tui.engine.counters.vendors import on_roofline, sheet_of
from tui.engine.cpp.names import matches_name
from tui.engine.isa.sass.flops import flops_in
from tui.engine.project.options import Options

# Made-up figures, of an H100 at 1.755 GHz.
H100 = {
    "device__attribute_multiprocessor_count": 132,
    "gpc__cycles_elapsed.avg.per_second": 1.755e9,
    "gpu__time_duration.sum": 2_740_000,
    "dram__bytes_read.sum": 10**9,
    "dram__bytes_write.sum": 10**8,
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed": 42,
}
OPS = "sm__ops_path_tensor_"


def kernels_in(path):
    return link([opened(path)], Options()).kernels


def made_up(folder, counters, *launches, cc="9.0"):
    """A kernel whose source page has those instructions and counts, for each launch."""
    raw = [["ID", "Kernel Name", "CC", *counters]]
    raw += [[at, "gemm()", cc, *map(int, counters.values())] for at in range(len(launches) or 1)]
    write_rows(folder / "raw.csv", raw)
    page = []
    for counts in launches:
        page += [["Kernel Name", "gemm()"], ["Address", "Source", "Instructions Executed"]]
        rows = enumerate({**counts, "EXIT": 1, "NOP": 0}.items())
        page += [[hex(4096 + 16 * at), text, count] for at, (text, count) in rows]
    if page:
        write_rows(folder / "source.csv", page)
    [kernel] = kernels_in(folder)
    return kernel


def placed(kernel):
    return on_roofline(Timed(kernel, kernel.launches))


def roofs_of(kernel):
    return {roof.name: roof.value for roof in placed(kernel).roofs.ceilings}


def test_a_warpgroups_product_is_counted_once_for_its_four_warps(tmp_path, as_json):
    product = "HGMMA.64x128x16.F32.BF16 R24, gdesc[UR4], R24, gsb0"
    kernel = made_up(tmp_path, H100, {product: 1 << 24}, {product: 1 << 23})

    def flops(*options):
        tables = as_json("counters", tmp_path, *options)["tables"]
        [row] = (row for table in tables for row in table["rows"] if row["id"] == "tensor_flops")
        return row["value"], row["unit"]

    assert flops("--dispatch", "0") == (2 * 8192**3, "FLOP")
    assert flops() == (1.5 * 8192**3, "FLOP")
    [point] = placed(replace(kernel, launches=kernel.launches.longest)).points
    assert (point.precision, round(point.gflops, -3)) == ("tensor-bf16", 401_000)


@pytest.mark.parametrize(
    ("text", "precision", "count"),
    [
        ("HMMA.16816.F32.BF16 R4, R8, R12, R4", "tensor-bf16", 4096),
        ("HMMA.1688.F32.TF32 R4, R8, R12, R4", "tensor-tf32", 2048),
        ("HMMA.SP.16832.F16 R4, R8, R12, R4, R0, 0x0", "tensor-fp16-acc16-sparse", 8192),
        ("QGMMA.64x256x32.F32.E4M3.E4M3 R24, gdesc[UR4], R24", "tensor-fp8", 262144),
        ("DMMA.8x8x4 R4, R8, R12, R4", "tensor-fp64", 512),
        ("@P0 FFMA2 R2, R4.F32x2.HI_LO, R6.F32x2.HI_LO, R2.F32x2.HI_LO", "fp32", 4),
        ("DADD R2, R4, R6", "fp64", 1),
    ],
)
def test_an_instructions_work_is_its_shape(text, precision, count):
    assert flops_in(text)[:2] == (precision, count)
    assert flops_in("HFMA2.MMA R7, -RZ, RZ, 0, 0") is None


def test_the_source_page_counts_what_ncu_does_and_the_roofs_are_ncus(data):
    [kernel] = kernels_in(data / "timing" / "flashattn_cuda-fa3_before_n4096_full")
    sheet = sheet_of(kernel.launches)
    assert sheet.value("source.tensor") == sheet.value("tensor_operations") == 2**35
    assert {point.precision for point in placed(kernel).points} == {"tensor-fp16"}
    stated = roofs_of(kernel)
    assert [stated[name] for name in ("tensor-fp16", "L1", "L2")] == [40200, 10000, 1980]
    # Without ncu's own peaks, those from the GPU's units and clocks are the same.
    [(profile, rows)] = kernel.launches.parts
    units = {f"x{at}" if ".sum.peak_" in n else n: "" for at, n in enumerate(profile.units)}
    bare = replace(kernel.launches, parts=((replace(profile, units=units), rows),))
    assert roofs_of(replace(kernel, launches=bare)) == pytest.approx(stated, rel=0.01)


def test_a_kernel_is_as_near_its_tensor_roof_as_its_pipe_is_busy(data):
    kernel, _ = kernels_in(data / "timing" / "indexspaces_jl-profile_3176")
    point, sheet = placed(kernel).points[0], sheet_of(kernel.launches)
    share = 100 * point.gflops / roofs_of(kernel)["tensor-int8"]
    assert share == pytest.approx(sheet.value("pipe_tensor"), rel=0.01)


def test_ncus_paths_and_their_sums_are_not_counted_twice(tmp_path):
    counts = {
        f"{OPS}op_hgmma_src_fp16_sparsity_off.sum": 700,
        f"{OPS}op_hmma_src_fp16_dst_fp32_sparsity_off.sum": 200,
        f"{OPS}op_hmma_src_fp16_dst_fp32.sum": 200,
        f"{OPS}src_fp16.sum": 900,
        f"{OPS}src_int8.sum": 50,
    }
    assert sheet_of(made_up(tmp_path, H100 | counts).launches).value("tensor_flops") == 950


def test_work_of_unknown_shape_is_not_drawn_as_if_there_were_none(tmp_path):
    counters = H100 | {
        "smsp__sass_thread_inst_executed_op_f" + op + "_pred_on.sum": 9
        for op in ("add", "mul", "fma")
    }
    product = "UTCHMMA gdesc[UR4], gdesc[UR6], tmem[UR8], tmem[UR10], idesc[UR11], UP0"
    kernel = made_up(tmp_path, counters, {product: 1000}, cc="10.0")
    assert sheet_of(kernel.launches).value("tensor_flops") is None
    assert (placed(kernel).points, "tensor" in placed(kernel).why_unplaced) == ([], True)


def test_blackwells_dram_bytes_and_packed_instructions_count(tmp_path):
    operations = {"fadd": 1, "fmul": 2, "ffma": 3, "fadd2": 10, "fmul2": 100, "ffma2": 1000}
    counters = {
        f"smsp__sass_thread_inst_executed_op_{op}_pred_on.sum": n for op, n in operations.items()
    }
    counters |= {"dram__bytes_op_read.sum": 64, "dram__bytes_op_write.sum": 32}
    sheet = sheet_of(made_up(tmp_path, counters, cc="10.0").launches)
    assert [*map(sheet.value, ("fp32_flops", "dram_load_bytes", "dram_bytes"))] == [4229, 64, 96]


def test_shares_of_elapsed_cycles_stand_in_for_those_of_active_ones(data):
    kernel = opened(data / "ncu" / "gtx1660ti_math.raw.csv").kernels[0]
    sheet = sheet_of(kernel.launches)
    elapsed = sheet.value("sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_elapsed")
    assert sheet.value("pipe_fp64") == elapsed is not None
    assert sheet.value("issuing") is not None


def test_each_verdict_says_what_to_try_for_its_own_cause(data, as_json):
    path = data / "ncu" / "rtx3090_gemm_naive.raw.csv"
    strided, coalesced = (kernel["advice"] for kernel in as_json("counters", path)["kernels"])
    assert ("Coalesce" in strided, "float4" in coalesced) == (True, True)
    findings = as_json("analyze", path)["kernels"][0]["findings"]
    assert [(found["rule"], found["advice"]) for found in findings] == [
        ("bandwidth-bound", strided)
    ]
    for path in (data / "ncu").glob("*.raw.csv"):
        assert all(sheet_of(kernel.launches).verdict.advice for kernel in opened(path).kernels)


@pytest.mark.parametrize(
    "scope", ["at::<unnamed>::", "(anonymous namespace)::", "a::<unnamed>::b::"]
)
def test_a_pattern_matches_inside_anonymous_namespaces(scope):
    name = f"{scope}fill<float, at::<unnamed>::Normal>"
    for pattern in ("fill", "fi*", "fill<float, *", f"{scope}fill"):
        assert matches_name(name, [pattern]), pattern
    assert not matches_name(name, ["Normal", "at"])


def refuted_warnings(folder):
    for analysis in analyse_all(kernels_in(folder), is_bulk=True):
        executed = analysis.kernel.executed
        warnings = (
            f for f in analysis.findings if (f.severity, f.origin) == ("warning", "gpulens")
        )
        for finding in warnings:
            sites = [s for s in analysis.accesses if s.offset in finding.offsets and s.measured]
            is_quoted = any(f": {site.measured:.3g} " in finding.message for site in sites)
            is_borne_out = is_quoted and any(site.measured > 1.4 * site.ideal for site in sites)
            if (sites and not is_borne_out) or not any(
                executed[at].warps for at in finding.offsets
            ):
                yield finding.message


def test_warnings_quote_what_was_measured_and_leave_out_code_that_never_ran(data):
    assert list(refuted_warnings(data / "timing" / "cutlass-report_s4")) == []


@pytest.mark.exhaustive
def test_no_warning_is_refuted_by_its_own_profile(data):
    for page in (data / "timing").glob("*/source.csv.gz"):
        assert list(refuted_warnings(page.parent)) == [], page


def test_a_raw_pages_totals_refute_a_prediction_too(data):
    def rules(kernel, totals_of):
        bare = replace(kernel, executed=None, samples=None, launches=totals_of.launches)
        [analysis] = analyse_all([bare], is_bulk=True)
        return {finding.rule for finding in analysis.findings}

    strided, coalesced = kernels_in(data / "timing" / "nsight_compute_docke-gemm_naive")
    assert rules(strided, strided) - rules(strided, coalesced) == {"uncoalesced-access"}


def test_a_traced_board_with_its_own_name_gets_its_chips_roofs(data):
    kernel = opened(data / "traces" / "a100_alexnet" / "trace.json.gz").kernels[0]
    assert kernel.launches.device == "NVIDIA A100-PG509-200"
    assert roofs_of(kernel)["DRAM"] == 1555
