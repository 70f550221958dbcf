"""The real program against servers that others wrote. `user` verifies and replays each session."""

import json
from pathlib import Path

import httpx2
import pytest
import yaml

from events.content import TextPart
from events.requests import ReplyCompleted, RequestFailed, RequestPrepared
from store.readable.audit import Audit
from tests.live.servers import MODEL, WINDOW_TOKENS

BUILTIN = Path(__file__).parents[2] / "harness" / "builtin"
ROUTES = {
    "compat": ("/v1", "/v1/chat/completions"),
    "openai": ("/v1", "/v1/responses"),
    "anthropic": ("", "/v1/messages"),
    "ollama": ("", "/api/chat"),
}
"""Each provider's base path, and the path that its requests must reach."""
SHARED = ("compat", "openai", "anthropic")

TOO_LONG = "1234567890" * (WINDOW_TOKENS // 10 + 1)
"""Each digit is a token, so this fits by troupe's estimate and only the server can refuse it."""


@pytest.fixture(autouse=True)
def short_prompt(user):
    """One CPU thread reads about 100 tokens a second. So the harness's sections are left out."""
    kinds = {path.stem: yaml.safe_load(path.read_text())["kind"] for path in BUILTIN.glob("*.yaml")}
    sections = [name for name, kind in kinds.items() if kind == "preamble-section"]
    user.write_home(user.home.settings.name, yaml.safe_dump({"disabled-sections": sections}))


def connect(user, provider, url):
    user.env |= {"OPENAI_API_KEY": "unused-key", "ANTHROPIC_API_KEY": "unused-key"}
    user.env["TROUPE_MODEL"] = f"{provider}/{MODEL}"
    user.env["TROUPE_BASE_URL"] = url + ROUTES[provider][0]


def failures(user):
    return [event.failure.kind for event in user.events(RequestFailed)]


def last_body(user):
    audit = Audit.of(user.session)
    return json.loads(audit.body(max(audit.requests)))


def hold_two_turns(user, provider, url):
    connect(user, provider, url)
    first = user.run("-p", "What is the capital of France?", status=None)
    second = user.run("--continue", "-p", "What is the capital of Italy?", status=None)
    # The servers allow only a few tokens, and an answer that is cut off fails a script.
    for done, reply in zip((first, second), user.events(ReplyCompleted), strict=True):
        assert done.returncode == (reply.finish == "length"), done.err
    replies = user.events(ReplyCompleted)
    texts = ["".join(p.content.text for p in r.parts if isinstance(p, TextPart)) for r in replies]
    assert all(texts)
    assert [text.strip() for text in texts] == [first.out.strip(), second.out.strip()]
    assert all(reply.usage.input_tokens and reply.usage.output_tokens for reply in replies)
    assert json.dumps(texts[0].strip())[1:-1] in json.dumps(last_body(user))
    assert {request.url for request in user.events(RequestPrepared)} == {url + ROUTES[provider][1]}
    return first


@pytest.mark.parametrize("provider", SHARED)
def test_llama_server_holds_two_turns(user, llama, provider):
    hold_two_turns(user, provider, llama)
    assert failures(user) == []


@pytest.mark.parametrize("provider", SHARED)
def test_llama_server_overflows_without_a_retry(user, llama, provider):
    connect(user, provider, llama)
    done = user.run("-p", TOO_LONG, status=1)
    assert failures(user) == ["overflow"]
    assert "/compact" in done.err


@pytest.mark.parametrize("provider", SHARED)
def test_a_model_that_ollama_refuses_tools_for_goes_on_to_chat(user, ollama, provider):
    first = hold_two_turns(user, provider, ollama)
    assert "cannot call tools" in first.err
    assert set(failures(user)) == {"no-tools"}
    assert "does not support tools" in user.events(RequestFailed)[0].failure.message


def test_native_ollama_is_asked_only_for_what_the_model_can_do(user, ollama):
    user.env["TROUPE_THINKING"] = "high"
    hold_two_turns(user, "ollama", ollama)
    assert failures(user) == []
    assert last_body(user)["options"]["num_ctx"] == WINDOW_TOKENS


def test_native_ollama_never_truncates_in_silence(user, ollama):
    connect(user, "ollama", ollama)
    done = user.run("-p", TOO_LONG, status=1)
    assert failures(user) == ["overflow"]
    assert "/compact" in done.err

    # The control: without our switches, Ollama cuts the prompt and answers as if all were well.
    # A small window makes that quick.
    body = last_body(user) | {"stream": False, "options": {"num_ctx": 64}}
    del body["truncate"], body["shift"]
    answer = httpx2.post(f"{ollama}/api/chat", json=body, timeout=60, trust_env=False)
    assert answer.status_code == 200
    assert answer.json()["prompt_eval_count"] < len(TOO_LONG)
