"""`%%dec`, in a real kernel."""

import base64
import re
import sys

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

from tests.editor.texts import CASES, PARTS


def run(client, code):
    """What the cell puts out, by the kind of message."""
    shown = {}

    def keep(message):
        shown.setdefault(message["msg_type"], message["content"])

    reply = client.execute_interactive(code, timeout=300, output_hook=keep)
    return shown | {"status": reply["content"]["status"]}


def value(client, code):
    return run(client, code)["execute_result"]["data"]["text/plain"]


def test_a_notebook(tmp_path):
    """One test, since a kernel takes seconds to start."""
    manager = KernelManager(connection_file=str(tmp_path / "kernel.json"))
    manager._kernel_spec = KernelSpec(
        argv=[
            sys.executable,
            "-m",
            "ipykernel_launcher",
            "-f",
            "{connection_file}",
            "--ipython-dir",
            str(tmp_path),
        ]
    )
    manager.start_kernel(cwd=str(tmp_path))
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(120)
        check_cells(client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def check_cells(client):
    assert run(client, "%load_ext decidsl")["status"] == "ok"

    shown = run(client, "%%dec\n" + PARTS.replace("faint", '"<b>"') + "param spare = 1")
    page = shown["execute_result"]["data"]["text/html"]
    assert "<td>&lt;b&gt;</td>" in page and "<b>" not in page
    assert base64.b64decode(re.search(r'<img src="data:image/png;base64,([^"]+)', page)[1]).startswith(
        b"\x89PNG"
    )
    assert shown["stream"]["name"] == "stderr" and "<cell>:14:7: warning: `spare`" in shown["stream"]["text"]
    assert value(client, "type(_).__name__, str(_.objective)") == "('Solution', '3/10')"

    # By random choice, `medium` is passed a third of the time: 0.1 + 0.3 / 3 = 0.2, and 0.05 + 0.25 * 2 / 3 =
    # 13/60.
    run(client, "most = 0.2")
    assert "0.21667" in value(client, "%%dec --set eps={most} --randomized\n" + PARTS)
    assert value(client, "str(_.objective)") == "'13/60'"

    shown = run(client, "%%dec --time-limit 5 --gap 0 --seed 1 --working --save rule.json\n" + PARTS)
    assert "working" in shown["stream"]["text"].lower()
    assert value(client, "__import__('decidsl').load_rule('rule.json').to_frame().decision.nunique()") == "2"

    run(client, "frame = {'outcome': ['well', 'well', 'ill'], 'score': [0, 2, 2]}")
    run(client, "%%dec --data 'my cases.csv'=frame\n" + CASES.replace("cases.csv", "my cases.csv"))
    assert value(client, "str(_.objective)") == "'1/2'"

    shown = run(client, "%%dec\n" + PARTS.replace("<= eps", "<= epss"))
    assert shown["status"] == "error"
    assert shown["error"]["traceback"] == [
        "<cell>:13:38: error: there is no name or label `epss`",
        " 13 | subject to missed: error(cracked) <= epss",
        "    |                                      ^^^^",
        "    = help: did you mean `eps`?",
    ]

    for options, said in {
        "--data cases.csv=fram": "did you mean `frame`?",
        "--set eps": "NAME=VALUE",
        "--set 'eps": "quote",
        "--set epss=1": "did you mean `eps`?",
        "--lots": "--randomized",
    }.items():
        shown = run(client, f"%%dec {options}\n{PARTS}")
        text = shown["stream"]["text"] if "stream" in shown else "\n".join(shown["error"]["traceback"])
        assert shown["status"] == "error" and said in text and "Traceback" not in text
