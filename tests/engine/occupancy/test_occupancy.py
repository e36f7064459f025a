"""The calculator, against NVIDIA's answers and cases worked out on paper."""

import csv
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import SAMPLES, SCALE, opened, write
from tui.engine.base.units import BadValueError, Fault, percent
from tui.engine.fixing.bound_trial import compile_bounded
from tui.engine.gpu.table import capabilities, find_device, gpus
from tui.engine.occupancy import phrases, what_if
from tui.engine.occupancy.calculator import Usage, calculate
from tui.engine.occupancy.field_steps import stepped
from tui.engine.occupancy.fields import FIELDS, parse_case, parse_field
from tui.engine.occupancy.phrases import Topic
from tui.engine.occupancy.what_if import Lever
from tui.engine.project.options import Options


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def on(cc, *usage, **more):
    return calculate(capabilities()[cc], Usage(*usage, **more))


def advice(**texts):
    return dict(phrases.advice(parse_case({name: str(text) for name, text in texts.items()})))


def test_all_of_nvidias_answers_agree(data):
    cases = rows(data / "occupancy/cases.csv")
    assert len(cases) == 3016
    columns = "blocks_per_sm limit_warps limit_regs limit_smem limit_blocks limit_barriers"
    for row in cases:
        now = parse_case(row).occupancy
        expected = [row[name] for name in [*columns.split(), "regs_allocated", "smem_allocated"]]
        ours = [now.blocks, *now.limits.values(), now.registers_allocated, now.shared_allocated]
        assert ["" if each is None else str(each) for each in ours] == expected, row
        binding = sum(1 << bit for bit, name in enumerate(now.limits) if name in now.binding)
        # NVIDIA's mask also keeps the limits that bound before barriers were counted.
        assert binding == int(row["limiting_mask"]) or now.binding == ["barriers"], row
        assert bool(now.broken) == (now.blocks == 0), row


def test_legacy_limits_are_the_calculators(data):
    for row in rows(data / "occupancy/legacy_limits.csv"):
        each = capabilities()[row.pop("version")]
        by = "block" if each.allocates_registers_by_block else "warp"
        assert list(row.values()) == [
            *map(str, (each.warps, each.warps * 32, each.blocks, each.shared, each.registers)),
            *map(str, (each.register_unit, by, each.registers_per_thread, each.shared_unit)),
            *map(str, (each.warp_unit, each.threads_per_block)),
        ]


@pytest.mark.parametrize(
    ("cc", "usage", "by_warps", "by_registers", "by_shared", "blocks"),
    [
        ("1.0", (256, 10, 0), 3, 3, None, 3),  # 2,560 registers a block, of 8,192
        ("1.1", (256, 11, 0), 3, 2, None, 2),  # 2,816
        ("1.0", (96, 10, 2049), 8, 6, 6, 6),  # 3 warps count as 4: 1,280; 2,560 B
        ("1.3", (64, 17, 0), 16, 10, None, 8),  # 1,088 round up to 1,536
        ("1.2", (512, 33, 0), 2, 0, None, 0),  # 16,896 of 16,384
        ("1.3", (513, 1, 0), 0, 16, None, 0),
        ("2.0", (256, 21, 0), 6, 5, None, 5),  # 704 a warp: 46 warps
        ("2.1", (96, 24, 5000), 16, 14, 9, 8),  # 768 a warp: 42 warps; 5,120 B
        ("2.0", (32, 26, 0), 48, 38, None, 8),  # 832 a warp: 39 warps, in pairs
        ("2.0", (64, 64, 0), 24, 0, None, 0),  # 63 is the most
    ],
)
def test_legacy_cases_worked_out_on_paper(cc, usage, by_warps, by_registers, by_shared, blocks):
    now = on(cc, *usage)
    assert [*now.limits.values(), now.blocks] == [
        by_warps,
        by_registers,
        by_shared,
        8,
        None,
        blocks,
    ]


@pytest.mark.parametrize(
    ("cc", "usage", "limit", "figure"),
    [
        ("9.0", Usage(1025, 32), "warps", "1,024"),
        ("9.0", Usage(32, 256), "registers", "255"),
        ("3.0", Usage(32, 64), "registers", "63"),
        ("9.0", Usage(1024, 65), "registers", "65,536"),
        ("8.6", Usage(32, 32, 0, 101377), "shared", "101,376"),
        ("9.0", Usage(32, 32, 49153), "shared", "49,152"),
        ("8.0", Usage(32, 32, barriers=17), "barriers", "16"),
    ],
)
def test_launch_that_cannot_run_names_its_limit(cc, usage, limit, figure):
    now = calculate(capabilities()[cc], usage)
    assert (now.blocks, now.share, now.binding) == (0, 0, [limit])
    assert figure in now.broken[0]


@pytest.mark.parametrize(
    ("now", "lever", "savings", "threads", "blocks"),
    [
        (on("8.6", 256, 72), Lever.RESOURCES, {"registers": 8}, 256, 4),
        (on("8.6", 256, 65, 25 << 10), Lever.RESOURCES, {"registers": 1, "shared": 1024}, 256, 4),
        (on("9.0", 32, 32), Lever.BLOCK_SIZE, {}, 64, 32),
        (on("9.0", 128, 32, barriers=5), Lever.RESOURCES, {"barriers": 1}, 128, 16),
        (on("9.0", 256, 32, 8 << 10, carveout=5), Lever.CARVEOUT, {}, 256, 8),
        (on("9.0", 1024, 72), Lever.RESOURCES, {"registers": 8}, 1024, 1),
    ],
)
def test_best_change(now, lever, savings, threads, blocks):
    found, step = what_if.best_change(now)
    assert (found, step.savings) == (lever, savings)
    assert (step.result.usage.threads, step.result.blocks) == (threads, blocks)
    text = phrases.next_step(now)
    assert percent(step.result.share) in text
    assert (f"__launch_bounds__({threads}, {blocks})" in text) == ("registers" in savings)


def test_a_full_sm_needs_no_change():
    assert what_if.best_change(on("9.0", 256, 32)) is None


LAUNCHES = st.builds(
    on,
    st.sampled_from(list(capabilities())),
    st.sampled_from([32, 64, 96, 100, 128, 256, 384, 512]),
    st.integers(1, 130),
    dynamic_shared=st.integers(0, 50_000),
    carveout=st.none() | st.integers(0, 100),
    barriers=st.integers(0, 16),
)


@given(LAUNCHES)
def test_room_is_exact(now):
    for name, more in what_if.room(now).items():
        resource = what_if.RESOURCES[name]
        used = resource.used(now.usage)
        fitting, over = (resource.changed(now.usage, used + more + extra) for extra in (0, 1))
        assert more >= 0
        assert calculate(now.capability, fitting).blocks == now.blocks
        assert calculate(now.capability, over).blocks < now.blocks


@given(LAUNCHES)
def test_next_step_gains_a_block_and_asks_no_more_than_it_must(now):
    step = what_if.next_step(now)
    for name in step.savings if step else ():
        resource, usage = what_if.RESOURCES[name], step.result.usage
        one_more = resource.changed(usage, resource.used(usage) + 1)
        assert step.result.blocks > now.blocks >= calculate(now.capability, one_more).blocks


@given(LAUNCHES, st.sampled_from(["registers", "shared"]), st.floats(0, 1))
def test_charts_are_right_between_their_points(now, name, where):
    curve, resource = what_if.by_resource(now, name), what_if.RESOURCES[name]
    amount = int(where * resource.most(now.capability))
    drawn = next(there for edge, there in curve.items() if edge >= amount)
    assert drawn.blocks == calculate(now.capability, resource.changed(now.usage, amount)).blocks


def test_best_block_sizes():
    # 40 registers allow 12 warps in each quarter of the SM, and 32 blocks are the most.
    sizes = [each.usage.threads for each in what_if.best_block_sizes(on("9.0", 32, 40))]
    assert sizes == [64, 96, 128, 192, 256, 384, 512, 768]


def test_waves_agree_with_measured_profiles(data):
    compared = 0
    for path in (data / "ncu").glob("*.raw_base.csv"):
        lines = [line for line in path.read_text().splitlines() if line.startswith('"')]
        for row in list(csv.DictReader(lines))[1:]:
            launch = {
                name.removeprefix("launch__"): text.replace(",", "") for name, text in row.items()
            }
            device = find_device(row["device__attribute_display_name"])
            assert device.multiprocessors == int(row["device__attribute_multiprocessor_count"])
            sizes = (
                "block_size",
                "registers_per_thread",
                "shared_mem_per_block_static",
                "shared_mem_per_block_dynamic",
            )
            now = calculate(device.capability, Usage(*(int(float(launch[name])) for name in sizes)))
            waves = what_if.waves(now, device.multiprocessors, int(launch["grid_size"]))
            assert waves.count == pytest.approx(float(launch["waves_per_multiprocessor"]), abs=0.01)
            compared += 1
    assert compared >= 4


@pytest.mark.parametrize(("grid", "in_last", "idle"), [(217, 1, 215 / 432), (432, 216, 0)])
def test_tail_effect(grid, in_last, idle):
    waves = what_if.waves(on("8.0", 1024, 32), 108, grid)
    assert (waves.blocks_per_wave, waves.in_last) == (216, in_last)
    assert waves.idle_share == pytest.approx(idle)
    assert f"{grid / 216:.2f}" in advice(cc="A100", threads=1024, regs=32, grid=grid)[Topic.GRID]


@pytest.mark.parametrize(
    ("cc", "cuda", "needs"),
    [("8.6", "11.0", "11.1"), ("7.0", "13.0", "12.9"), ("8.6", "11.1", None)],
)
def test_cuda_version_that_cannot_target(cc, cuda, needs):
    text = advice(cc=cc, cuda=cuda, threads=32, regs=32).get(Topic.CUDA)
    assert needs in text if needs else text is None


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        *[
            ("smem", t, 49152)
            for t in ("48K", "48 kib", "48KB", "49,152", "49 152 B", "0xC000", "49152.0")
        ],
        *[("threads", text, 256) for text in ("32x8", "32, 8", "8*8*4", "256.0", "2,128")],
        *[("smem", "1,5k", 1536), ("threads", "1,024", 1024), ("grid", "1E+06", 10**6)],
        *[("carveout", "50 %", 50), ("carveout", "-1", None), ("cuda", "12.4.1", (12, 4))],
    ],
)
def test_values_as_people_type_them(name, text, value):
    assert parse_field(name, text) == value


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("regs", "many", Fault.NOT_A_NUMBER),
        ("regs", "32.5", Fault.NOT_WHOLE),
        ("regs", "", Fault.MISSING),
        ("smem", "49.152", Fault.AMBIGUOUS),
        ("smem", "-1", Fault.NEGATIVE),
        ("smem", "nan", Fault.NOT_A_NUMBER),
        ("threads", "0", Fault.ZERO),
        ("grid", "128,128", Fault.AMBIGUOUS),
        ("carveout", "101", Fault.OUT_OF_RANGE),
        ("cuda", "new", Fault.NOT_A_VERSION),
        ("cc", "9.5", Fault.UNKNOWN_GPU),
        ("cc", "Z80", Fault.UNKNOWN_GPU),
    ],
)
def test_a_bad_value_has_its_fault(name, text, fault):
    with pytest.raises(BadValueError) as caught:
        parse_field(name, text)
    assert caught.value.fault is fault


@given(
    st.sampled_from(list(FIELDS)),
    st.text("0123456789.,xk -e%²٣", max_size=7),
    st.sampled_from([1, -8]),
)
def test_any_text_steps_to_a_value_that_can_be_read(name, text, steps):
    texts = {
        "cc": "9.0",
        "threads": "32",
        "regs": "32",
        name: stepped(name, text, steps, gpus()[-1], 2),
    }
    assert parse_case(texts).occupancy.limits["blocks"]


@pytest.mark.parametrize("head", ["", "#include <vector>\n"])
@pytest.mark.exhaustive
def test_compiled_bound_equals_the_bound_written_in_the_source(tmp_path, head):
    source = write(tmp_path / "k.cu", head + (SAMPLES / "sgemm.cu").read_text())
    _, written, roomy = opened(source).kernels
    assert compile_bounded(roomy, Options(), roomy.arch, 256, 4).resources == written.resources
    assert written.resources.spill_store_bytes


def test_bound_is_compiled_with_the_users_flags_and_instances(tmp_path):
    source = write(
        tmp_path / "k.cuh", SCALE.replace("__global__", "template <int N> __global__ OWN")
    )
    options = Options(flags=("-DOWN=__maxnreg__(200)",), instantiate=("scale<2>",))
    (kernel,) = opened(source, **vars(options)).kernels
    bounded = compile_bounded(kernel, options, "sm_80", 512, 4)
    assert bounded.resources == replace(bounded.resources, register_limit=32, max_threads=512)
    assert bounded.arch == "sm_80"
