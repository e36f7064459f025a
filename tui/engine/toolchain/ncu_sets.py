"""What ncu is asked to collect.

Sections suit every GPU and release, where metrics are renamed: Blackwell's DRAM bytes, for one.
"""

_QUICK = (
    "SpeedOfLight",
    "LaunchStats",
    "Occupancy",
    "WarpStateStats",
    "SourceCounters",
    "MemoryWorkloadAnalysis",
)
_TABLES = (
    "SchedulerStats",
    "ComputeWorkloadAnalysis",
    "InstructionStats",
    "MemoryWorkloadAnalysis_Chart",
    "MemoryWorkloadAnalysis_Tables",
    "SpeedOfLight_RooflineChart",
)
# The roofs of L1, L2 and the tensor cores, which `--set full` lacks in many releases.
_ROOFS = (
    "SpeedOfLight_HierarchicalSingleRooflineChart",
    "SpeedOfLight_HierarchicalTensorRooflineChart",
)
# In no section, or not in every release's. Where a GPU lacks a metric that is named with its
# suffix, ncu prints n/a. Without the suffix, it would refuse the whole run.
METRICS = (
    "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct",
    "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct",
    "smsp__sass_average_data_bytes_per_wavefront_mem_shared_op_ld.pct",
)


def _sections(*names: str) -> list[str]:
    return [f"--section={name}" for name in names]


_BEYOND_FULL = [*_sections(*_ROOFS), f"--metrics={','.join(METRICS)}"]
USUAL_SET = "standard"
SETS = {
    "quick": _sections(*_QUICK),
    USUAL_SET: [*_sections(*_QUICK, *_TABLES), *_BEYOND_FULL],
    "full": ["--set=full", *_BEYOND_FULL],
}
