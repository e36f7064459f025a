import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import analysed, analysed_once, opened
from tui.engine.analysis.code_map import CodeMap, PtxMap
from tui.engine.base.errors import InputError


@pytest.fixture
def generated(data):
    return data / "gpuscout/generated"


@pytest.fixture(scope="module")
def published(data):
    return data / "gpuscout/published/nvidia_output.json"


def summary(analyses, origin):
    return {
        name: sorted(
            (f.rule, f.location and f.location.line) for f in each.findings if f.origin == origin
        )
        for name, each in analyses.items()
    }


def test_every_result_opens_and_maps(data):
    paths = [p for p in (data / "gpuscout").rglob("*.json") if ".expected" not in p.name]
    assert len(paths) >= 17
    for path in paths:
        for analysis in analysed_once(path).values():
            code = CodeMap(analysis)
            assert code.instructions
            assert code.total_samples == (analysis.kernel.sample_count or 0)
            has_ptx = bool(json.loads(path.read_text())["binary_files"].get("ptx", "").strip())
            assert bool(PtxMap(code).lines) == has_ptx, path.name
            assert all(set(f.offsets) <= set(code.program.index_of) for f in analysis.findings)


def test_kernel_list_comes_from_the_listing(generated, data):
    assert len(opened(generated / "thirteen_sm90.json").kernels) == 13
    assert len(opened(data / "kernels/thirteen.cu").kernels) == 13
    large = opened(generated / "large_sm90.json.gz")
    assert len(large.kernels) == 220
    assert "GPUscout left" in large.notes[0]


def test_published_example_has_59_samples_and_no_usable_counters(published):
    (kernel,) = opened(published).kernels
    assert (kernel.sample_count, kernel.arch, kernel.resources.registers) == (59, "sm_52", 32)
    assert kernel.metrics
    assert all(m.value is None and "uninitialised" in m.reason for m in kernel.metrics.values())


def test_counters_misread_under_an_english_locale_are_unknown(generated):
    def values(name):
        kernels = opened(generated / name).kernels
        return [metric.value for kernel in kernels for metric in kernel.metrics.values()]

    assert set(values("memory_sm90_FAKECOUNTERS_en_locale.json")) == {None}
    assert sum(value is not None for value in values("memory_sm90_FAKECOUNTERS.json")) > 100


@pytest.mark.parametrize("topic", ["memory", "compute", "atomics"])
def test_our_findings_in_a_result_are_those_in_its_source(generated, data, topic):
    def rules(analyses):
        return {
            name: {rule for rule, _ in found}
            for name, found in summary(analyses, "gpulens").items()
        }

    from_source = analysed_once(data / f"kernels/{topic}.cu", arch="sm_90")
    assert rules(analysed_once(generated / f"{topic}_sm90.json")) == rules(from_source)


def test_every_occurrence_is_kept_under_gpuscouts_name(generated):
    path = generated / "compute_sm90.json"
    recorded = json.loads(path.read_text())["analyses"]
    for analysis in analysed_once(path).values():
        entries = [(each or {}).get(analysis.kernel.symbol) or {} for each in recorded.values()]
        occurrences = [found for entry in entries for found in entry.get("occurrences") or ()]
        kept = {o for f in analysis.findings if f.origin == "gpuscout" for o in f.offsets}
        assert kept == {int(found["pc_offset"], 16) for found in occurrences}


def test_deadlock_flag_becomes_a_finding(generated):
    found = summary(analysed_once(generated / "atomics_sm90.json"), "gpuscout")
    assert ("deadlock", None) in found["lock_generic"]


def test_amd_result_has_assembly_live_counts_and_findings(data):
    analyses = analysed_once(data / "gpuscout/published/amd_output.json")
    analysis = analyses["spillingKernel(float*, float*)"]
    code = CodeMap(analysis)
    assert code.instructions[-1].operation.opcode == "s_endpgm"
    assert max(filter(None, code.live)) > 1
    assert analysis.resources.spill_store_bytes is None
    assert "register-spill" in {each.rule for each in analysis.findings}
    assert {each.origin for each in analysis.findings} == {"gpuscout"}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\\n", "\\r\\n").encode(),
        lambda text: json.dumps(json.loads(text), sort_keys=True).encode(),
    ],
    ids=["gzip", "bom", "utf-16", "crlf", "sorted"],
)
def test_result_as_people_save_it(published, tmp_path, save):
    (tmp_path / "result.gscout").write_bytes(save(published.read_text()))
    assert (
        analysed(tmp_path / "result.gscout")["kernel"].findings
        == analysed_once(published)["kernel"].findings
    )


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_cut_result_is_refused(published, tmp_path, pack):
    (tmp_path / "r").write_bytes(pack(published.read_bytes())[:5000])
    with pytest.raises(InputError, match=r"cut-off|cut short"):
        opened(tmp_path / "r")


@given(st.data(), st.sampled_from([None, 0, -1, 1e999, "", "x", [], [1], {}, {"a": None}]))
def test_any_wrong_value_gives_a_result_or_a_message(published, tmp_path_factory, draw, wrong):
    document = parent = json.loads(published.read_text())
    while True:
        key = draw.draw(
            st.sampled_from(list(parent if isinstance(parent, dict) else range(len(parent))))
        )
        if (
            not isinstance(parent[key], dict | list)
            or not parent[key]
            or not draw.draw(st.integers(0, 5))
        ):
            break
        parent = parent[key]
    parent[key] = wrong
    path = tmp_path_factory.mktemp("wrong") / "result.json"
    path.write_text(json.dumps(document))
    try:
        assert list(analysed(path)) == ["kernel"]
    except InputError as error:
        assert str(path) in str(error)
