"""Times what happens while a spec is being written: checking, refusing, the editor server and --watch."""

import asyncio
import statistics
import subprocess
import time
from pathlib import Path

from lsprotocol import types
from processes import MLP, measure
from pygls.lsp.client import LanguageClient

import mlpspec

SPECS = Path(__file__).parents[2] / "specs"


def layered(count):
    lines = [f"  h{n + 1} = h{n} -> dense(16, relu, kernel_initializer = he_normal)" for n in range(count)]
    return "\n".join(["model {", "  input h0[16]", *lines, f"  output y = h{count} -> dense(1)", "}"])


PAST_A_LIMIT = {
    "50 MB of text": "#" * 50_000_000,
    "brackets 100,000 deep": "let a = " + "[" * 100_000,
    "`let` names 9,000 deep": " ".join(f"let a{n + 1} = a{n}" for n in range(9_000)) + " let a0 = 1",
    "4,001 layers written out": layered(4_001),
    "a billion layers by `repeat`": "model { input x[1] output y = x -> repeat(1e3, repeat(1e3, repeat(1e3, relu))) }",
    "a number of 100,000 digits": f"model {{ input x[{'9' * 100_000}] output y = x -> dense(1) }}",
}


def checking(scratch):
    for name, text in PAST_A_LIMIT.items():
        (scratch / "a.mlp").write_text(text)
        done = measure([*MLP, "check", scratch / "a.mlp"], status=1)
        yield f"`mlp check` refuses {name}", f"{done.seconds:.2f} s, {done.megabytes:.0f} MB"
    mlpspec.compile(layered(2))
    for count in (200, 2_000):
        began = time.perf_counter()
        mlpspec.compile(layered(count))
        yield f"`mlpspec.compile` on {count:,} layers", f"{time.perf_counter() - began:.3f} s"


async def editing():
    client, published = LanguageClient("benchmark", "1"), asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))
    await client.start_io(*MLP, "lsp")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    delays = {}
    for path in sorted(SPECS.glob("*.mlp")):
        text, uri = path.read_text(encoding="utf-8"), path.as_uri()
        client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "mlp", 0, text)))
        await published.get()
        typed, start = " -> dropout(0.1)", text.rindex(" -> dense")
        for letters in range(1, len(typed) + 1):
            change = types.TextDocumentContentChangeWholeDocument(text[:start] + typed[:letters] + text[start:])
            began = time.perf_counter()
            document = types.VersionedTextDocumentIdentifier(letters, uri)
            client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
            await published.get()
            delays[path, letters] = 1000 * (time.perf_counter() - began)
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return f"{statistics.median(delays.values()):.0f} ms, and {max(delays.values()):.0f} ms at most"


def watching(scratch):
    text = (SPECS / "digits.mlp").read_text().replace('"data/', f'"{SPECS.as_posix()}/data/')
    spec, delays = scratch / "watched.mlp", []
    spec.write_text(text.replace("epochs = 12", "epochs = 1000"))
    with subprocess.Popen([*MLP, "run", spec, "--watch"], cwd=scratch, stderr=subprocess.PIPE, text=True) as process:
        for epochs in range(1000, 1004):
            began = time.perf_counter()
            next(line for line in process.stderr if f" 1/{epochs} " in line)
            delays.append(time.perf_counter() - began)
            spec.write_text(text.replace("epochs = 12", f"epochs = {epochs + 1}"))
        process.kill()
    return f"{max(delays[1:]):.1f} s"


def while_writing(scratch):
    yield "What", "Takes"
    yield from checking(scratch)
    yield "From a keystroke to its diagnostics, on the shipped specs", asyncio.run(editing())
    yield "From a save to the end of the first epoch, with `--watch` on `digits`", watching(scratch)
