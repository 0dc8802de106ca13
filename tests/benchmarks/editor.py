"""How soon `decidsl lsp` answers a client, and as a multiple of the time to import cvxpy."""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import count
from pathlib import Path

from lsprotocol import types
from pytest_lsp import client_capabilities, make_test_lsp_client

RUNS, KEY = 15, 0.2  # seconds between two keys
IMPORT = "import time; start = time.perf_counter(); import cvxpy; print(time.perf_counter() - start)"


def spec(counted):
    """200 lines, made up: 10 states, and 45 limits, each with a parameter, a `let` and a report."""
    states = [f"s{k}" for k in range(10)]
    lines = [f"states: {', '.join(states)}", "observations: 0..7"]
    if counted:
        lines += ['samples p(x | k) from "cases.csv"']
    else:
        rows = [
            f"  {state} {' '.join(str(1 + (k * x) % 7) for x in range(8))}" for k, state in enumerate(states)
        ]
        lines += ["counts p(x | k) {", "  k 0 1 2 3 4 5 6 7", *rows, "}"]
    lines += ["minimize max over k of error"]
    for i in range((200 - len(lines)) // 4):
        true, other = states[i % 10], states[(i + 1 + i // 10) % 10]
        lines += [
            f"param eps{i} = {20 + i}%",
            f"let confused{i} = P(decide {other} | {true}) + 0.5 * error({other})",
            f"subject to limit{i}: confused{i} <= eps{i}",
            f"report seen{i}: P(x >= {i % 7 + 1} and decide {true} | {other})",
        ]
    return "\n".join(lines + ["# made up"] * (200 - len(lines)))


async def median_time(work):
    times = []
    for run in range(1, RUNS + 1):
        await asyncio.sleep(KEY)
        start = time.perf_counter()
        await work(run)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


async def timings(client, uri, text):
    """A change brings a misspelt name, or a warning, which a spec with no file gets only from lowering."""
    versions = count(1)
    document, place = types.TextDocumentIdentifier(uri), types.Position(150, 16)

    async def change(line, run):
        typed = types.TextDocumentContentChangeWholeDocument(f"{text}\n{line.format(f'spare{run}')}")
        changed = types.VersionedTextDocumentIdentifier(version=next(versions), uri=uri)
        client.text_document_did_change(types.DidChangeTextDocumentParams(changed, [typed]))
        while [f"`spare{run}`" in each.message for each in client.diagnostics.get(uri, ())] != [True]:
            await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)

    async def complete(_):
        assert await client.text_document_completion_async(types.CompletionParams(document, place))

    async def colour(_):
        assert await client.text_document_semantic_tokens_full_async(types.SemanticTokensParams(document))

    client.text_document_did_open(
        types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "decidsl", 0, text))
    )
    misspelt, unused = partial(change, "report {}"), partial(change, "param {} = 1")
    await unused(0)
    return [await median_time(work) for work in (misspelt, unused, complete, colour)]


async def session(folder):
    (folder / "cases.csv").write_text("k,x\n" + "".join(f"s{i % 10},{i % 8}\n" for i in range(1_000_000)))
    client = make_test_lsp_client()
    await client.start_io(sys.executable, "-m", "decidsl", "lsp")
    await client.initialize_session(types.InitializeParams(client_capabilities("visual-studio-code")))
    kinds = {"with its table in braces": False, "with a file of 1,000,000 cases": True}
    found = {
        name: await timings(client, (folder / f"{counted}.dec").as_uri(), spec(counted))
        for name, counted in kinds.items()
    }
    await client.shutdown_session()
    await client.stop()
    return found


def editor():
    imports = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(3)]
    with tempfile.TemporaryDirectory() as folder:
        found = asyncio.run(session(Path(folder)))
    yield "A spec of 200 lines", "An error", "A warning", "Completion", "Semantic tokens"
    peer = statistics.median(imports)
    for name, times in found.items():
        yield name, *(f"{seconds:.3f} s, {seconds / peer:.2f}x" for seconds in times)


SECTIONS = (editor,)
