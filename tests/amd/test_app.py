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


@pytest_lsp.fixture(config=ClientServerConfig([sys.executable, "-m", "tui", "lsp"]))
async def client(lsp_client: LanguageClient):
    await lsp_client.initialize_session(types.InitializeParams(client_capabilities("neovim")))
    yield
    await lsp_client.shutdown_session()


async def test_an_editor_gets_the_findings_of_hip_source(client, tmp_path):
    for source in (write(tmp_path / name, SOURCE + MAIN) for name in ("k.hip", "k.cpp")):
        item = types.TextDocumentItem(source.as_uri(), "cpp", 1, source.read_text())
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        await published(client, source, [("accidental-fp64", 3), ("bank-conflict", 9)])
