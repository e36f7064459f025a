"""Findings and comparisons of AMD kernels. Faults are planted in copies of real workloads."""

import re

import llvmlite.binding as llvm
import pytest

from tests.workloads import copied
from tui.engine.counters.amd.occupancy import occupancy

REAL = ("mi100_vcopy", "mi200_vcopy", "mi300x_vcopy", "long_mi300x_vcopy", "v1_mi200_mixbench")
SLOW = {
    "End_Timestamp": lambda row: int(row["Start_Timestamp"]) + 400_000,
    "GRBM_GUI_ACTIVE": 680_000,
}
VERDICTS = {"compute-bound", "bandwidth-bound", "latency-bound"}
CU_CYCLES = 104 * 30_000


def planted(data, folder, changes):
    def change(rows):
        for row in rows:
            row.update(
                {key: each(row) if callable(each) else each for key, each in changes.items()}
            )

    return copied(data, "mi200_vcopy", folder, change)


def findings(as_json, folder):
    return {each["rule"]: each for each in as_json("analyze", folder)["kernels"][0]["findings"]}


@pytest.mark.parametrize(
    ("changes", "rule", "severity", "figure"),
    [
        (
            {**SLOW, "Arch_VGPR": 128, "Accum_VGPR": 40},
            "low-occupancy",
            "warning",
            "168 VGPRs",
        ),
        (
            {**SLOW, "LDS_Per_Workgroup": 40960},
            "low-occupancy",
            "warning",
            "32 KiB",
        ),
        ({"Arch_VGPR": 128}, "low-occupancy", "info", "50%"),
        (
            {"Scratch_Per_Workitem": 96, "TA_BUFFER_WAVEFRONTS_sum": 16384},
            "scratch-use",
            "warning",
            "96 bytes",
        ),
        ({"Scratch_Per_Workitem": 8}, "scratch-use", "info", " 0%"),
        (
            {"SQ_LDS_IDX_ACTIVE": 1_600_000, "SQ_LDS_BANK_CONFLICT": 1_400_000},
            "bank-conflict",
            "warning",
            " 8 ",
        ),
        (
            {"TCP_TOTAL_CACHE_ACCESSES_sum": 64 * 32768},
            "uncoalesced-access",
            "warning",
            " 64 ",
        ),
        ({"TCC_REQ[5]": 25_000}, "channel-imbalance", "warning", " 3.6"),
        (
            {**SLOW, "Grid_Size": 2048, "SQ_WAVES": 32},
            "small-grid",
            "warning",
            "96 of 104",
        ),
        (
            {
                "SQ_ACTIVE_INST_VALU": CU_CYCLES * 0.9,
                "SQ_INSTS_VALU": 2_800_000,
                "SQ_INSTS_VALU_FMA_F64": 2_500_000,
            },
            *("idle-matrix-cores", "info", "FP64"),
        ),
        (
            {"SQ_LDS_IDX_ACTIVE": 1_600_000, "SQ_LDS_BANK_CONFLICT": 1_606_000},
            "bank-conflict",
            "warning",
            " 32 ",
        ),
        (
            {"SQ_WAVES": lambda row: 0 if row["Dispatch_ID"] == "1" else 16384},
            "implausible-counters",
            "info",
            "1 of 3",
        ),
        (SLOW, "latency-bound", "info", "HBM 2."),
        ({"SQ_WAVES": 99}, "implausible-counters", "info", " 99"),
        (
            {"SQ_ACTIVE_INST_VALU": CU_CYCLES * 9},
            "implausible-counters",
            "info",
            "VALU Utilization",
        ),
    ],
)
def test_a_planted_fault_is_found_and_nothing_else(
    changes, rule, severity, figure, data, tmp_path, as_json
):
    found = findings(as_json, planted(data, tmp_path, changes))
    assert set(found) - VERDICTS == {rule} - VERDICTS
    assert found[rule]["severity"] == severity
    assert figure in " ".join(found[rule][key] for key in ("message", "cause", "advice"))
    assert found[rule]["advice"]


@pytest.mark.parametrize(
    "changes",
    [
        {"SQ_LDS_IDX_ACTIVE": 1600, "SQ_LDS_BANK_CONFLICT": 1400},  # bad, but of next to nothing
        {"TCP_TOTAL_CACHE_ACCESSES_sum": 64 * 32768, "TA_FLAT_ATOMIC_WAVEFRONTS_sum": 32768},
        {"Arch_VGPR": 128, "Grid_Size": 104 * 256, "SQ_WAVES": 416},  # all its waves fit at once
        {f"TCC_REQ[{at}]": 0 if at else 900 for at in range(32)},  # one channel, and that idle
    ],
)
def test_look_alikes_are_passed_over(changes, data, tmp_path, as_json):
    assert set(findings(as_json, planted(data, tmp_path, changes))) <= VERDICTS


@pytest.mark.parametrize("name", REAL)
def test_sound_kernels_get_no_warning(name, data, as_json):
    found = as_json("analyze", data / "amd" / name)["kernels"]
    assert found and not any(f["severity"] == "warning" for k in found for f in k["findings"])


def with_no_witness(rows):
    """Take away the counter that tells whether the time or the cycles are wrong."""
    for row in rows:
        row["SQ_BUSY_CYCLES"] = 0


@pytest.mark.parametrize(
    ("folder", "bound", "words"),
    [
        ("amd/mi300x_vcopy", "latency", "HBM 2"),
        ("amd/mi300a_vcopy", "latency", "HBM 4"),
        ("amd/long_mi300x_vcopy", "latency", "datasheet"),
        ("field/mi350_vcopy", "latency", "datasheet"),
    ],
)
def test_a_wrong_cycle_count_or_no_memory_clock_costs_no_verdict(
    folder, bound, words, data, as_json
):
    [kernel] = as_json("analyze", data / folder, "--fail-on", "warning")["kernels"]
    [verdict] = (finding for finding in kernel["findings"] if finding["rule"] in VERDICTS)
    assert (verdict["rule"], words in verdict["message"]) == (f"{bound}-bound", True)


def test_counters_that_cannot_be_true_pass_no_gate_until_waived(data, tmp_path, run):
    workload = copied(data, "mi300x_vcopy", tmp_path, with_no_witness)
    assert run("analyze", data / "amd" / "mi200_vcopy", "--fail-on", "warning")[0] == 0
    assert run("analyze", workload, "--fail-on", "warning")[0] == 2
    (tmp_path / "gpulens.toml").write_text('[findings]\nignore = ["implausible-counters"]')
    assert run("analyze", workload, "--fail-on", "warning")[0] == 0


def test_mixbench_turns_from_bandwidth_to_compute_as_its_work_grows(data, as_json):
    kernels = as_json("counters", data / "amd" / "v1_mi200_mixbench", "--kernel", "*<double,*")[
        "kernels"
    ]
    bounds = {int(re.search(r"(\d+)u>", each["name"])[1]): each["bound"] for each in kernels}
    assert {bound for work, bound in bounds.items() if work <= 32} == {"bandwidth"}
    assert {bound for work, bound in bounds.items() if work >= 80} == {"compute"}


@pytest.mark.parametrize(
    ("name", "words"),
    [("mi200_multikernel_badcounters", "SQ_WAVES"), ("mi300x_vcopy", "22.2 GHz")],
)
def test_impossible_counters_are_flagged_and_not_judged(name, words, data, tmp_path, as_json):
    folder = copied(data, name, tmp_path, with_no_witness)
    for kernel in as_json("analyze", folder)["kernels"]:
        found = {each["rule"]: each["message"] for each in kernel["findings"]}
        assert words in found.pop("implausible-counters")
        assert set(found) <= {"small-grid"}  # which the launch's shape tells
    document = as_json("counters", folder)
    assert {each["bound"] for each in document["kernels"]} == {None}
    rates = [row for row in document["tables"][0]["rows"] if row["id"] == "L2 Cache BW"]
    assert words in rates[0]["doubt"]


@pytest.mark.parametrize(
    ("arch", "most"), [("gfx906", 40), ("gfx908", 40), ("gfx90a", 32), ("gfx942", 32)]
)
def test_occupancy_is_what_llvm_works_out(arch, most):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("amdgcn-amd-amdhsa").create_target_machine(cpu=arch)
    for vgprs, lds in [
        *((e, 0) for e in (24, 25, 64, 65, 84, 96, 97, 129, 256)),
        (8, 9000),
        (8, 33000),
    ]:
        module = llvm.parse_assembly(f"""
            target triple = "amdgcn-amd-amdhsa"
            define amdgpu_kernel void @k() #0 {{
                call void asm sideeffect "", "~{{v{vgprs - 1}}}"()
                ret void
            }}
            attributes #0 = {{
                "amdgpu-flat-work-group-size"="256,256" "amdgpu-lds-size"="{lds}"
            }}""")
        machine.set_asm_verbosity(True)
        waves = int(re.search(r"; Occupancy: (\d+)", machine.emit_assembly(module))[1])
        assert occupancy(arch, most, 256, vgprs, 16, lds).waves == 4 * waves, (vgprs, lds)


def changes_of(kernel):
    return {(each["group"].split()[0], each["name"]): each for each in kernel["changes"]}


def test_diff_pairs_kernels_across_gpus_and_spellings(data, as_json, run):
    old, new = data / "amd" / "mi100_vcopy", data / "amd" / "long_mi300x_vcopy"
    [kernel] = as_json("diff", old, new)["kernels"]
    changes = changes_of(kernel)
    assert (changes["Launch", "Duration"]["verdict"], kernel["regressions"]) == ("better", [])
    assert (
        changes["2.1", "vL1D Cache Hit Rate"]["old"],
        changes["2.1", "vL1D Cache Hit Rate"]["new"],
    ) == (50, 62.5)
    status, output, _ = run("diff", new, old, "--fail-on", "regression")
    assert status == 1
    assert "Current · MI100" in output


def test_diff_of_two_kernels_of_one_workload(data, as_json):
    folder = data / "amd" / "v1_mi200_mixbench"
    [kernel] = as_json(
        "diff", folder, folder, "--pair", "*<float, 256, 8u, 1u>=*<float, 256, 8u, 512u>"
    )["kernels"]
    assert kernel["baseline_name"] == "benchmark_func<float, 256, 8u, 1u>"
    assert changes_of(kernel)["2.1", "VALU Utilization"]["new"] > 95
    assert [each["rule"] for each in kernel["findings_added"]] == [
        "compute-bound",
        "idle-matrix-cores",
    ]
    assert [each["rule"] for each in kernel["findings_fixed"]] == ["bandwidth-bound"]


def test_new_scratch_and_lost_occupancy_are_regressions(data, tmp_path, as_json):
    new = planted(data, tmp_path, {"Scratch_Per_Workitem": 16, "Arch_VGPR": 96})
    gates = "--fail-on=regression", "--fail-on=occupancy"
    [kernel] = as_json("diff", data / "amd" / "mi200_vcopy", new, *gates, status=1)["kernels"]
    assert [each.split()[0] for each in kernel["regressions"]] == ["scratch", "occupancy"]
    assert kernel["unchecked"] == []


def test_diff_does_not_judge_times_that_cannot_be_true(data, tmp_path, as_json, run):
    old, new = (
        copied(data, name, tmp_path / name, with_no_witness)
        for name in ("mi300a_vcopy", "mi300x_vcopy")
    )
    [kernel] = as_json("diff", old, new, "--fail-on", "regression", status=2)["kernels"]
    assert (kernel["unchecked"], kernel["findings_fixed"]) == (["time", "warnings"], [])
    assert "107,129 cycles" in run("diff", old, new)[1]
    assert "### Unchecked" in run("diff", old, new, "--format", "markdown")[1]


def test_one_doubt_does_not_hide_another(data, tmp_path, as_json):
    def change(rows):
        for row in rows:
            row["SQ_THREAD_CYCLES_VALU"] = 10**9

    doubts = as_json("counters", copied(data, "mi300x_vcopy", tmp_path, change))["doubts"]
    assert ["GHz" in doubts[0], "VALU Active Threads" in doubts[1]] == [True, True]
