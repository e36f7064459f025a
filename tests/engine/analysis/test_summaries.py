from tests.helpers import COLUMN, write
from tui.engine.analysis import kernels, summaries


def test_an_analysis_is_reused_until_what_it_rests_on_changes(tmp_path, monkeypatch, as_json):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(summaries, "_LEAST_INSTRUCTIONS", 0)
    analysed, analyse = [], kernels.analyse
    monkeypatch.setattr(kernels, "analyse", lambda *given: analysed.append(1) or analyse(*given))
    source = write(tmp_path / "k.cu", COLUMN)

    def rules(*words):
        (kernel,) = as_json("analyze", source, *words)["kernels"]
        return {finding["rule"] for finding in kernel["findings"]}

    assert as_json("analyze", source) == as_json("analyze", source) and len(analysed) == 1
    assert "uncoalesced-access" in rules() - rules("--block=1,32")
    source.write_text(COLUMN.replace(";", ";  // gpulens: ignore"))  # the same machine code
    assert not rules()
    source.write_text(COLUMN)
    write(tmp_path / "gpulens.toml", '[findings]\nignore = ["uncoalesced-access"]')
    assert "uncoalesced-access" not in rules()


def test_kernels_shared_among_processes_give_the_same_report(tmp_path, monkeypatch, as_json):
    text = "".join(COLUMN.replace("void ", f"void copy{number}_") for number in range(5))
    source = write(tmp_path / "k.cu", text)
    alone = as_json("analyze", source)
    assert len(alone["kernels"]) == 5
    monkeypatch.setattr(summaries, "_LEAST_SHARE_BYTES", 200)
    monkeypatch.setattr(summaries, "processors", lambda: 2)
    analysed_here, analyse = [], kernels.analyse
    monkeypatch.setattr(
        kernels, "analyse", lambda *given: analysed_here.append(1) or analyse(*given)
    )
    assert as_json("analyze", source) == alone and not analysed_here
