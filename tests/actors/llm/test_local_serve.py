"""Serving the real 135M model from a child process."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest
import trio

from actors.llm.local import LocalModelError, obtain, serve
from tests.kit.real_model import SMALL_MODEL, agree, ignore_progress

ROOT = Path(__file__).parents[3]
READ_FILE = {
    "type": "function",
    "function": {
        "name": "read_file",
        "description": "Read a text file.",
        "parameters": {
            "type": "object",
            "properties": {"file_path": {"enum": ["notes.txt"]}},
            "required": ["file_path"],
        },
    },
}
# Serves a model until it is killed, and survives Ctrl+C as troupe does.
HOST_PROGRAM = """
import pathlib, signal, sys, trio
from actors.llm.local import obtain, serve

async def main():
    signal.signal(signal.SIGINT, lambda *_: None)
    model = await obtain(sys.argv[1], pathlib.Path(), consent=None, progress=None)
    async with serve(model) as endpoint:
        print(endpoint.base_url, flush=True)
        await trio.sleep_forever()

trio.run(main)
"""


async def load(name, models_dir):
    return await obtain(str(name), models_dir, consent=agree, progress=ignore_progress)


@pytest.fixture
async def model(small_models_dir):
    return await load(SMALL_MODEL, small_models_dir)


async def chat(endpoint, text, *, key=None, **options):
    async with httpx2.AsyncClient(timeout=120, trust_env=False) as client:
        return await client.post(
            f"{endpoint.base_url}/chat/completions",
            headers={"Authorization": f"Bearer {key or endpoint.api_key}"},
            json={"messages": [{"role": "user", "content": text}], "temperature": 0, **options},
        )


def is_listening(base_url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(base_url).port)) == 0


async def test_the_converted_model_answers_only_with_its_key_and_in_silence(model, capfd):
    assert (model.window_tokens, model.tools, model.small) == (8192, False, True)
    async with serve(model) as endpoint:
        answer = await chat(endpoint, "What is the capital of France?", max_tokens=10)
        refusal = await chat(endpoint, "Hello", key="wrong")
    assert endpoint.base_url.startswith("http://127.0.0.1:")
    assert "Paris" in answer.json()["choices"][0]["message"]["content"]
    assert refusal.status_code == 401
    assert not is_listening(endpoint.base_url)
    assert capfd.readouterr() == ("", "")


async def test_the_starters_template_streams_tool_calls(model, tmp_path):
    # The template goes by file name, and "required" makes even this model fill it in.
    alias = tmp_path / "SmolLM2-1.7B-Instruct.gguf"
    alias.symlink_to(model.path)
    options = {"tools": [READ_FILE], "tool_choice": "required", "stream": True, "max_tokens": 60}
    async with serve(await load(alias, tmp_path)) as endpoint:
        response = await chat(endpoint, "Call read_file on notes.txt", **options)
    lines = [line for line in response.text.splitlines() if line.startswith("data: {")]
    deltas = [json.loads(line.removeprefix("data: "))["choices"][0]["delta"] for line in lines]
    calls = [call for delta in deltas for call in delta.get("tool_calls", []) if not call["index"]]
    assert calls[0]["function"]["name"] == "read_file"
    arguments = "".join(call["function"].get("arguments", "") for call in calls)
    assert json.loads(arguments) == {"file_path": "notes.txt"}


async def test_the_starters_template_orders_an_answer_only_after_a_repeated_call(model, tmp_path):
    alias = tmp_path / "SmolLM2-1.7B-Instruct.gguf"
    alias.symlink_to(model.path)
    messages = [{"role": "user", "content": "[A note]\nFix a."}]
    for name, result in [("a", "text"), ("a", "text"), ("b", "Changed b.")]:
        function = {"name": "read_file", "arguments": json.dumps({"file_path": name})}
        calls = [{"id": "c", "type": "function", "function": function}]
        messages.append({"role": "assistant", "tool_calls": calls})
        messages.append({"role": "tool", "tool_call_id": "c", "content": result})
    async with (
        serve(await load(alias, tmp_path)) as endpoint,
        httpx2.AsyncClient(timeout=120, trust_env=False) as client,
    ):
        response = await client.post(
            endpoint.base_url.removesuffix("v1") + "apply-template",
            headers={"Authorization": f"Bearer {endpoint.api_key}"},
            json={"messages": messages, "tools": [READ_FILE]},
        )
    _, *results = response.json()["prompt"].split("Result:\n")
    assert [result.partition("<|im_end|>")[0] for result in results] == [
        "text\n\nMy request: Fix a.",
        "text\n\nNow answer me. Use one or two plain sentences.",
        "Changed b.",
    ]


async def test_a_model_that_cannot_load_is_explained(model, tmp_path):
    cut = tmp_path / "cut.gguf"
    with model.path.open("rb") as whole:
        cut.write_bytes(whole.read(4_000_000))
    with pytest.raises(LocalModelError, match=r"(?s)could not load .*cut\.gguf.*incomplete"):
        async with serve(await load(cut, tmp_path)):
            pass


async def test_foreign_packages_do_not_shadow_ours(model, tmp_path, monkeypatch):
    for package in ("actors", "events", "store", "msgspec"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("raise SystemExit('foreign')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    async with serve(model) as endpoint:
        assert is_listening(endpoint.base_url)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
async def test_no_key_shows_in_the_childs_command_line_or_environment(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    async with serve(model) as endpoint:
        lists = Path("/proc/self/task").glob("*/children")
        children = [Path("/proc", pid) for each in lists for pid in each.read_text().split()]
        (child,) = (each for each in children if "local.worker" in (each / "cmdline").read_text())
        shown = (child / "cmdline").read_text() + (child / "environ").read_text()
    assert "made-up-key" not in shown
    assert endpoint.api_key not in shown


async def test_the_server_outlives_ctrl_c_but_not_its_parent(model):
    command = [sys.executable, "-c", HOST_PROGRAM, str(model.path)]
    with subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as host:
        try:
            base_url = host.stdout.readline().strip()
            os.killpg(host.pid, signal.SIGINT)
            await trio.sleep(0.3)
            assert is_listening(base_url)
        finally:
            host.kill()
    with trio.fail_after(60):
        while is_listening(base_url):
            await trio.sleep(0.02)


def test_importing_the_package_loads_none_of_the_extra():
    program = "import sys, actors.llm.local; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    assert {"gguf", "huggingface_hub", "numpy", "xllamacpp"}.isdisjoint(modules)


async def test_a_missing_extra_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(LocalModelError, match=r"install .*\[local\]"):
        await load(tmp_path / "any.gguf", tmp_path)
