"""HIP source in the app and in an editor."""

import re
import sys

import pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

from tests.amd.builds import MAIN, SOURCE
from tests.driving import running
from tests.helpers import write
from tests.lsp.test_server import published
from tui.screens.fix_dialog import try_fix

NVIDIAS_WORDS = r"\b(regs|smem|warps?|sectors?|SMs?|SASS|PTX|blocks of|B shared|ncu)\b"


async def test_every_tab_speaks_of_an_amd_kernel_and_a_save_is_compared(tmp_path):
    source = write(tmp_path / "k.hip", SOURCE + MAIN)
    async with running(source, size=(160, 45)) as user:
        for key, text in (
            ("1", "workgroups of 32 x 32"),
            ("2", "ds_read_b32"),
            ("3", "rocprof-compute"),
            ("5", "unvalidated"),
            ("4", "8 waves per SIMD"),
        ):
            await user.press(key)
            await user.sees(text)
            assert re.findall(NVIDIAS_WORDS, user.screen) == []
        assert "Time by" not in user.screen
        await user.press("c")
        await user.sees("__launch_bounds__(1024, 8)")
        await user.press("7", "P")
        write(source, (SOURCE + MAIN).replace("[32][32]", "[32][33]"))
        await user.sees("4,224")
        assert "LDS" in user.screen and re.findall(NVIDIAS_WORDS, user.screen) == []


async def test_the_picker_offers_amds_targets_and_a_late_fix_leaves_a_field_its_keys(tmp_path):
    source = write(tmp_path / "k.hip", SOURCE + MAIN)
    async with running(source) as user:
        tab, (finding, *_) = user.app.tab, user.app.bench.analysis.findings
        try_fix(tab, finding)
        await user.press("/")
        await user.sees("t on its finding")
        await user.press("w", "escape", "a")
        assert source.read_text() == SOURCE + MAIN
        assert "gfx950" in user.screen and "sm_90" not in user.screen


async def test_a_trace_is_in_amds_words_with_its_datasheet(data):
    async with running(data / "traces/mi300x_compile/trace.json.gz", size=(160, 45)) as user:
        for key in "1345":
            await user.press(key)
            assert re.findall(NVIDIAS_WORDS, user.screen) == []
        assert user.app.tab.results.current.device == "MI300X"


@pytest_lsp.fixture(config=ClientServerConfig([sys.executable, "-m", "tui", "lsp"]))
async def client(lsp_client: LanguageClient):
    await lsp_client.initialize_session(types.InitializeParams(client_capabilities("neovim")))
    yield
    await lsp_client.shutdown_session()


async def test_an_editor_gets_the_findings_of_hip_source(client, tmp_path):
    for source in (write(tmp_path / name, SOURCE + MAIN) for name in ("k.hip", "k.cpp")):
        item = types.TextDocumentItem(source.as_uri(), "cpp", 1, source.read_text())
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        await published(client, source, [("bank-conflict", 9), ("accidental-fp64", 3)])
