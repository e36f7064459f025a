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
