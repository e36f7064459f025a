"""`gpulens lsp`, through a real client."""

import asyncio
import json
import re
import sys
from subprocess import PIPE, Popen

import pytest
import pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

from tests.helpers import write

HEADER = "__device__ float scaled(float v) {\n    return v * 0.1;\n}\n"
SOURCE = """#include "scale.cuh"
__global__ void k(float *x, int n) {
    x[threadIdx.x * n + blockIdx.x] = scaled(n + threadIdx.x);
}
"""
WIDE = "__global__ void k(float *x) {\n    x[threadIdx.x * 64] = 1;  // größe 🙂\n}\n"


@pytest_lsp.fixture(
    config=ClientServerConfig([sys.executable, "-m", "tui", "lsp", "--arch", "sm_80"])
)
async def client(lsp_client: LanguageClient):
    await lsp_client.initialize_session(types.InitializeParams(client_capabilities("neovim")))
    yield
    await lsp_client.shutdown_session()


async def published(client, path, wanted):
    """Waits for those codes and lines."""
    while wanted != [
        (each.code, each.range.start.line + 1)
        for each in client.diagnostics.get(path.as_uri(), [types.Diagnostic(AT, "")])
        if each.severity != types.DiagnosticSeverity.Information
    ]:
        await asyncio.wait_for(
            client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS), 60
        )
        await asyncio.sleep(0.05)  # for those of other files


AT = types.Range(types.Position(1, 0), types.Position(1, 0))


async def test_an_editor_gets_findings_costs_errors_and_fixes(client, tmp_path):
    header, source = (
        write(tmp_path / "a b" / "scale.cuh", HEADER),
        write(tmp_path / "a b" / "k.cu", SOURCE),
    )
    of_header, of_source = (types.TextDocumentIdentifier(e.as_uri()) for e in (header, source))

    def open_in_editor(path):
        item = types.TextDocumentItem(path.as_uri(), "cuda", 1, path.read_text())
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    async def actions():
        asked = types.CodeActionParams(of_header, AT, types.CodeActionContext([]))
        return await client.text_document_code_action_async(asked)

    open_in_editor(source)
    await published(client, source, [("uncoalesced-access", 3)])
    await published(client, header, [("accidental-fp64", 2)])
    hover = await client.text_document_hover_async(
        types.HoverParams(of_source, types.Position(2, 6))
    )
    assert "32 sectors" in hover.contents.value and "STG.E" in hover.contents.value
    assert hover.contents.value.startswith("uncoalesced-access: About ")
    (lens,) = await client.text_document_code_lens_async(types.CodeLensParams(of_source))
    assert lens.range.start.line == 1
    assert lens.command.title.startswith("k on sm_80: ") and "100% occupancy" in lens.command.title

    open_in_editor(header)
    (action,) = await actions()
    (edit,) = action.edit.changes[header.as_uri()]
    assert (edit.range.start.line, edit.new_text) == (1, "    return v * 0.1f;\n")
    unsaved = types.TextDocumentContentChangeWholeDocument(f"\n{HEADER}")
    changed = types.VersionedTextDocumentIdentifier(2, header.as_uri())
    client.text_document_did_change(types.DidChangeTextDocumentParams(changed, [unsaved]))
    assert not await actions()

    for text, wanted in (
        (HEADER.replace("0.1", "oops"), [(None, 2)]),
        (HEADER.replace("0.1", "2"), []),
    ):
        header.write_text(text)
        client.text_document_did_save(types.DidSaveTextDocumentParams(of_header))
        await published(client, header, wanted)
    client.text_document_did_close(types.DidCloseTextDocumentParams(of_source))
    await published(client, source, [])


@pytest.mark.exhaustive
async def test_changes_that_the_editor_does_not_tell_of_are_followed(client, tmp_path):
    header, source = write(tmp_path / "scale.cuh", HEADER), write(tmp_path / "k.cu", SOURCE)
    item = types.TextDocumentItem(source.as_uri(), "cuda", 1, SOURCE)
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    await asyncio.sleep(0.2)  # which is during the first compile
    write(header, f"\n\n{HEADER}")
    await published(client, header, [("accidental-fp64", 4)])
    write(source, f"\n\n{SOURCE}")  # as a checkout would
    await published(client, source, [("uncoalesced-access", 5)])


async def test_unsaved_edits_move_hovers_and_lenses(client, tmp_path):
    source = write(tmp_path / "k.cu", WIDE)
    document = types.TextDocumentIdentifier(source.as_uri())
    item = types.TextDocumentItem(source.as_uri(), "cuda", 1, WIDE)
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    await published(client, source, [("uncoalesced-access", 2)])

    async def hovered_after(text):
        change = types.TextDocumentContentChangeWholeDocument(text)
        changed = types.VersionedTextDocumentIdentifier(2, source.as_uri())
        client.text_document_did_change(types.DidChangeTextDocumentParams(changed, [change]))
        asked = [types.HoverParams(document, types.Position(line, 4)) for line in range(5)]
        hovers = [await client.text_document_hover_async(params) for params in asked]
        return [at for at, hover in enumerate(hovers) if hover and "STG" in hover.contents.value]

    assert await hovered_after(f"// one\n// two\n{WIDE}") == [3]
    (lens,) = await client.text_document_code_lens_async(types.CodeLensParams(document))
    assert lens.range.start.line == 2
    assert await hovered_after(WIDE.replace("* 64", "* 2")) == []


@pytest.mark.parametrize(("encoding", "codec"), [("utf-8", "utf-8"), ("utf-16", "utf-16-le")])
def test_a_whole_session_with_a_new_buffer(tmp_path, encoding, codec):
    source, command = tmp_path / "k.cu", [sys.executable, "-m", "tui", "lsp", "--arch", "sm_80"]
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE) as server:

        def send(method, params=None, **more):
            body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more})
            server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
            server.stdin.flush()

        def receive():
            headers = b"".join(iter(server.stdout.readline, b"\r\n"))
            return json.loads(server.stdout.read(int(re.search(rb"Length: (\d+)", headers)[1])))

        general = {"general": {"positionEncodings": [encoding]}}
        send("initialize", {"capabilities": general, "processId": None}, id=1)
        assert receive()["result"]["capabilities"]["positionEncoding"] == encoding
        for uri in ("untitled:new.cu", source.as_uri()):
            item = {"uri": uri, "languageId": "cuda", "version": 1, "text": WIDE}
            send("textDocument/didOpen", {"textDocument": item})
        assert receive()["params"] == {"uri": source.as_uri(), "diagnostics": []}
        write(source, WIDE)
        send("textDocument/didSave", {"textDocument": {"uri": source.as_uri()}})
        end = receive()["params"]["diagnostics"][0]["range"]["end"]
        units = len(WIDE.splitlines()[1].encode(codec)) // len(" ".encode(codec))
        assert end == {"line": 1, "character": units}
        send("shutdown", id=2)
        while receive().get("id") != 2:
            pass
        send("exit")
        assert (server.stderr.read(), server.wait()) == (b"", 0)
