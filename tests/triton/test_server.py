"""The language server on Python, through a real client."""

import asyncio
import sys

import pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities, make_test_lsp_client

from tests.helpers import write
from tests.lsp.test_server import published
from tests.triton.conftest import ARGUMENTS
from tui.lsp.consent import LEAVE, LOAD


def asking_client():
    """It gives the answers in `answers`, in turn."""
    client = make_test_lsp_client()
    client.answers = asyncio.Queue()

    @client.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)
    def answer(params):
        title = client.answers.get_nowait()
        client.answers.task_done()
        return types.MessageActionItem(title)

    return client


@pytest_lsp.fixture(
    config=ClientServerConfig(
        [sys.executable, "-m", "tui", "lsp", "--python", sys.executable, *ARGUMENTS],
        client_factory=asking_client,
    )
)
async def client(lsp_client: LanguageClient):
    await lsp_client.initialize_session(types.InitializeParams(client_capabilities("neovim")))
    yield
    await lsp_client.shutdown_session()


async def test_python_is_served_once_that_is_allowed(client, package):
    document = types.TextDocumentIdentifier(package.as_uri())

    async def open_and_answer(title):
        client.answers.put_nowait(title)
        for path in (package.with_name("__init__.py"), package):  # only one has kernels
            item = types.TextDocumentItem(path.as_uri(), "python", 1, path.read_text())
            client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        await asyncio.wait_for(client.answers.join(), 60)

    await open_and_answer(LEAVE)
    client.text_document_did_save(types.DidSaveTextDocumentParams(document))
    assert not await client.text_document_code_lens_async(types.CodeLensParams(document))
    client.text_document_did_close(types.DidCloseTextDocumentParams(document))
    await published(client, package, [])
    del client.diagnostics[package.as_uri()]

    await open_and_answer(LOAD)
    await published(client, package, [])
    (lens,) = await client.text_document_code_lens_async(types.CodeLensParams(document))
    assert lens.range.start.line == 15 and lens.command.title.startswith("double<BLOCK=1024> on")
    hover = await client.text_document_hover_async(
        types.HoverParams(document, types.Position(18, 6))
    )
    assert "8 elements per thread" in hover.contents.value and "STG" in hover.contents.value

    write(package, package.read_text().replace("* step", "* 64"))
    await published(client, package, [("uncoalesced-access", 19)])
    assert "2 of 2 variants" in client.diagnostics[package.as_uri()][0].message
