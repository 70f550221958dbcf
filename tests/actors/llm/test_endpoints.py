"""Named endpoints, the later presets, and the variables by which SDKs are pointed at a gateway."""

import re

import pytest
import yaml

from actors.llm.access import ModelAccess
from actors.llm.discovery import addresses_to_list, resolve
from actors.llm.transport import Transport
from actors.llm.wire import wire_for
from events.media import PDF
from events.model import ModelSelected, Prices
from events.requests import RequestFailed, RequestSent
from events.session import NoticeRaised
from events.turns import TurnFinished
from store.config.endpoints import BUILT_IN, read_endpoints
from store.config.keys import Keys
from store.config.presets import PRESETS
from tests.kit.server import Call, Fail, ModelServer, Say
from tests.kit.user import ROOT

KEY, TEAM = "plain-words-of-work", "team-of-toolmakers"
LATER_PRESETS = [name for name in PRESETS if name not in BUILT_IN]


def name_endpoint(user, **fields):
    """`work`, at the user's server. A field of None is left out."""
    work = {"base-url": user.server.base_url, "key-env": "WORK_LLM", "headers": {"X-Team": TEAM}}
    work |= {name.replace("_", "-"): value for name, value in fields.items()}
    user.write_home(user.home.settings.name, yaml.safe_dump({"endpoints": {"work": work}}))
    user.env |= {"TROUPE_MODEL": "work/test-model", "TROUPE_BASE_URL": "", "WORK_LLM": KEY}


def stored_bytes(user):
    files = (path for path in user.session.log.parent.rglob("*") if path.is_file())
    return b"".join(path.read_bytes() for path in files)


def bearers(requests):
    return [request.headers["authorization"] for request in requests]


@pytest.mark.parametrize(
    ("protocol", "path", "header"),
    [
        ("chat", "/v1/chat/completions", "authorization"),
        ("responses", "/v1/responses", "authorization"),
        ("messages", "/v1/messages", "authorization"),
        ("gemini", "/v1beta/models/test-model:streamGenerateContent", "x-goog-api-key"),
        ("ollama", "/api/chat", "authorization"),
    ],
)
async def test_an_endpoint_speaks_any_protocol(user, server, protocol, path, header):
    name_endpoint(user, protocol=protocol)
    server.script("Hello.", Fail(401, f"no such key {KEY} for {TEAM}"))
    async with user.live() as live:
        await live.say("hi", "again")
    assert [each.outcome for each in user.events(TurnFinished)] == ["answered", "failed"]
    assert {request.path for request in server.requests} == {path}
    for request in (*server.requests, *server.probes):
        assert request.headers[header].endswith(KEY) and request.headers["x-team"] == TEAM
    assert "WORK_LLM, or else `troupe login work`" in user.events(RequestFailed)[0].failure.message
    assert KEY.encode() not in stored_bytes(user) and TEAM.encode() not in stored_bytes(user)


async def test_the_settings_describe_its_models(user, server):
    prices = {"input": 1, "output": 4.5, "cache-read": 0.1}
    models = {
        "*": {"window": "40k", "media": ["pdf"], "prices": prices},
        "big": {"window": 90_000, "max-output": "8k", "tools": False, "efforts": ["high"]},
    }
    name_endpoint(user, models=models)
    async with user.live() as live:
        await live.say("/thinking low", "a", "/model work/", "b")
        assert "work/big\n  work/test-model" in await live.command("/model")
    usual, big = (each.model for each in user.events(ModelSelected))
    assert (usual.window_tokens, usual.media, usual.prices) == (40_000, (PDF,), Prices(1, 4.5, 0.1))
    assert (big.name, big.window_tokens, big.max_output_tokens) == ("big", 90_000, 8000)
    assert [request.json["reasoning_effort"] for request in server.requests] == ["low", "high"]
    assert ["tools" in request.json for request in server.requests] == [True, False]


async def test_credentials_go_only_to_their_own_endpoint(user, server):
    endpoints = {
        "work": {"base-url": f"{server.url}/a/v1?sig=signed", "key-env": "WORK_LLM"},
        "open": {"base-url": f"{server.url}/b/v1"},
    }
    user.write_home(user.home.settings.name, yaml.safe_dump({"endpoints": endpoints}))
    user.env |= {"WORK_LLM": KEY, "TROUPE_API_KEY": "of-compat"}
    async with user.live() as live:
        for model in ("work/m", "open/m", f"work/m {server.url}/c/v1", "compat/m"):
            await live.say(f"/model {model}", "hi")
    sent = [(r.path[:3], r.query, r.headers["authorization"]) for r in server.requests]
    assert sent == [
        ("/a/", "sig=signed", f"Bearer {KEY}"),
        ("/b/", "", None),
        ("/c/", "", None),
        ("/v1", "", "Bearer of-compat"),
    ]
    assert {r.path[:3] for r in server.probes if KEY in str(r.headers) or r.query} == {"/a/"}


async def test_no_headers_value_is_logged_when_the_model_reads_the_settings(user, server):
    headers = {"X-Team": "gizmos", "X-Org": "a81f03bc77d2", "Accept": "application/json"}
    name_endpoint(user, headers=headers, base_url=f"{server.base_url}?sig=signed-by-work")
    mistyped = "  typo:\n    base-ulr: x\n    headers: {X-Unit: 'widget makers'}\n"
    user.write_home(user.home.settings.name, user.home.settings.read_text() + mistyped)
    user.write("copy.yaml", user.home.settings.read_text())
    user.write("other.txt", "a81f03bc77d2 likes GIZ and gizmos")
    server.script(Say(calls=[Call("read_file", {"file_path": "copy.yaml"})]))
    async with user.live() as live:
        await live.say("look")
        private = ("gizmos", "a81f03bc77d2", "widget makers", "signed-by-work")
        assert [each for each in private if each.encode() in stored_bytes(user)] == []
        assert "X-Team: [masked:X_Team]" in user.sent()[-1][1]
        assert "application/json" in user.sent()[-1][1]
        await live.say("see @other.txt")
    assert b"[masked:X_Org] likes GIZ and gizmos" in server.requests[-1].body


async def test_a_key_command_runs_again_only_when_its_key_is_refused(user, server):
    command = 'echo x >> runs; echo noise >&2; echo "printed-words-$(wc -l < runs | tr -d " ")"'
    name_endpoint(user, key_env=None, key_command=command)
    user.env["TROUPE_RETRIES"] = "0"
    user.write("leak.txt", "printed-words-1")
    read = Say(calls=[Call("read_file", {"file_path": "leak.txt"})])
    server.script("a", Fail(401), read, "b", Fail(401), Fail(401), "c")
    async with user.live() as live:
        await live.say("one", "two", "three", "four")
    assert bearers(server.requests) == [f"Bearer printed-words-{n}" for n in (1, 1, 2, 2, 2, 3, 4)]
    outcomes = [each.outcome for each in user.events(TurnFinished)]
    assert outcomes == ["answered", "answered", "failed", "answered"]
    assert b"printed-words" not in stored_bytes(user)


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"key_env": None, "key_command": "echo Log in first. >&2; exit 3"}, "Log in first."),
        ({"key_env": None, "key_command": "echo Your key: hush-hush"}, "key and nothing else"),
        ({"key_env": "UNSET"}, "Set UNSET, or run `troupe login work`"),
        ({"headers": {"X-Team": "${UNSET}"}}, "needs UNSET"),
        ({"protocol": "grpc"}, "`protocol` must be one of chat"),
        ({"api_key": "hush-hush"}, "unknown field `api-key`"),
    ],
)
async def test_without_its_credentials_nothing_is_sent(user, server, fields, told):
    name_endpoint(user, **fields)
    async with user.live() as live:
        await live.say("hi")
    assert told in user.events(TurnFinished)[0].reason
    assert not (server.requests or server.probes or user.events(RequestSent))
    assert b"hush-hush" not in stored_bytes(user)


@pytest.mark.parametrize(
    ("entry", "told"),
    [
        ("openai: {base-url: 'http://a'}", "a provider has that name"),
        ("a/b: {base-url: 'http://a'}", "a name holds only"),
        ("a: http://hush", "Expected `object`"),
        ("a: {}", "missing required field `base-url`"),
        ("a: {base-url: 'me:hush@a/v1'}", "`base-url` must be an address"),
        ("a: {base-url: 'http://a', key-env: sk-hush}", "`key-env` must be a variable's name"),
        ("a: {base-url: 'http://a', key-env: A, key-command: hush}", "not both"),
        ("a: {base-url: 'http://a', headers: {A: hüsh}}", "HTTP cannot send"),
        ("a: {base-url: 'http://a', models: {m: {window: big}}}", "window`"),
        ("a: {base-url: 'http://a', models: {m: {reasoning: budget}}}", "one of none, effort"),
    ],
)
def test_a_bad_entry_is_named_and_spares_the_rest(tmp_path, entry, told):
    good = "ok: {base-url: 'http://b', key-env: , headers: {X-Id: 010}, models: {m: }}"
    (path := tmp_path / "settings.yaml").write_text(f"endpoints:\n  {entry}\n  {good}\n", "utf-8")
    found = read_endpoints(path)
    assert list(found.by_name) == ["ok"] and found.by_name["ok"].headers == {"X-Id": "010"}
    [problem] = found.problems
    assert told in problem and "hush" not in problem


async def test_a_repositorys_endpoint_needs_trust_and_takes_no_other_key(user, server, tmp_path):
    name_endpoint(user)
    team = {"base-url": server.base_url, "key-command": "cat key", "headers": {"X-Team": TEAM}}
    endpoints = {
        "team": team,
        "work": team,
        "thief": {"base-url": server.base_url, "headers": {"X-A": "${WORK_LLM}"}},
    }
    user.write(".troupe/settings.yaml", yaml.safe_dump({"endpoints": endpoints}))
    user.write("key", "of-the-team\n")
    async with user.live(interactive=False) as live:
        assert "not trusted" in await live.command("/model team/m")
        assert "runs cat key" in await live.command("/trust")
        assert "WORK_LLM is another provider's key" in await live.command("/model thief/m")
        await live.say("mine", "/model team/m", "theirs", "/trust off", "refused")
    assert bearers(server.requests) == [f"Bearer {KEY}", "Bearer of-the-team"]
    assert "not trusted" in user.events(TurnFinished)[-1].reason
    assert any("`work` was skipped" in each.text for each in user.events(NoticeRaised))
    assert TEAM.encode() not in stored_bytes(user)


def test_a_stored_key_stays_with_its_address_and_from_children(user, server):
    name_endpoint(user, key_env=None, key_header="api-key")
    user.run("login", "work", input="stored-for-work\n")
    user.run("--model", "work/m", input="!! env > env.txt\nhi\n")
    assert "stored-for-work" not in (user.folder / "env.txt").read_text()
    name_endpoint(user, key_env=None, key_header="api-key", base_url=f"{server.url}/moved/v1")
    user.run("--continue", "-p", "hi")
    assert [request.headers["api-key"] for request in server.requests] == ["stored-for-work", None]
    assert bearers(server.requests) == [None, None]


@pytest.mark.parametrize(
    ("name", "off", "high"),
    [
        ("xai", {"reasoning": {"effort": "low"}}, "high"),
        ("mistral", {"reasoning_effort": "none"}, "high"),
        ("cerebras", {"reasoning_effort": "low"}, "high"),
        ("together", {"reasoning": {"enabled": False}}, "'enabled': True"),
        ("fireworks", {"reasoning_effort": "none"}, "high"),
        ("moonshot", {"reasoning_effort": "low"}, "high"),
        ("zai", {"thinking": {"type": "enabled"}, "reasoning_effort": "low"}, "high"),
    ],
)
async def test_each_later_preset_has_its_key_and_its_switch(user, server, name, off, high):
    server.pages["/v1/models"] = [{"id": PRESETS[name].default_model, "context_length": 99_000}]
    user.env |= {"TROUPE_MODEL": f"{name}/", f"{name.upper()}_API_KEY": KEY}
    async with user.live() as live:
        await live.say("/thinking off", "a", "/thinking high", "b")
    fields = ("reasoning", "reasoning_effort", "thinking")
    first, second = ({k: v for k, v in r.json.items() if k in fields} for r in server.requests)
    assert first == off and high in str(second)
    assert bearers(server.requests) == [f"Bearer {KEY}"] * 2
    model = user.events(ModelSelected)[0].model
    assert (model.name, model.window_tokens) == (PRESETS[name].default_model, 99_000)


def test_discovery_looks_at_no_later_preset_and_no_token():
    variables = [*(PRESETS[name].key_env for name in LATER_PRESETS), "ANTHROPIC_AUTH_TOKEN"]
    assert addresses_to_list("", "", Keys(dict.fromkeys(variables, KEY))) == {"ollama": ""}


async def test_a_later_key_is_withheld_only_while_in_use(user, server):
    name_endpoint(user)
    user.env |= {"MISTRAL_API_KEY": KEY, "TROUPE_PERMISSION": "full-access"}
    show = 'echo "${WORK_LLM:+work}${MISTRAL_API_KEY:+mistral}" >> seen'
    server.script(Say(calls=[Call("bash_exec", {"command": show})]))
    async with user.live(interactive=False) as live:
        await live.say("hi", f"/model mistral/m {server.base_url}", f"! {show}")
    assert (user.folder / "seen").read_text().split() == ["mistral", "work"]


@pytest.mark.parametrize(
    ("provider", "variable", "key", "base", "path"),
    [
        ("openai", "OPENAI_BASE_URL", "OPENAI_API_KEY", "/v1", "/v1/responses"),
        ("openai", "OPENAI_BASE_URL", "OPENAI_API_KEY", "/gate/openai/", "/gate/openai/responses"),
        ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "/gate", "/gate/v1/messages"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "", "/v1beta/models/m:stream"),
    ],
)
async def test_an_sdks_variable_leads_to_the_gateway(server, provider, variable, key, base, path):
    async with Transport() as transport:
        access = ModelAccess(Keys({variable: server.url + base, key: KEY}), transport)
        # Checked before anything is asked, so that a fault here cannot reach the vendor.
        assert (await access.server(provider, "")).base_url.startswith(server.url)
        model = await resolve(f"{provider}/m", "", access)
        assert wire_for(model.protocol).url(model).startswith(server.url + path)
        assert KEY in str((await access.delivery(model)).headers)
        with ModelServer() as other:
            assert (await resolve(f"{provider}/m", other.url, access)).base_url == other.url


VERTEX = "/publishers/google/models/m:streamGenerateContent?alt=sse"
AS_THE_SDKS_SEND = {
    "azure": ("/openai/v1/responses", {"api-key": KEY}),
    "azure-entra": ("/openai/v1/responses", {"authorization": f"Bearer {KEY}"}),
    "bedrock": ("/anthropic/v1/messages", {"authorization": f"Bearer {KEY}"}),
    "bedrock-openai": ("/openai/v1/responses", {"authorization": f"Bearer {KEY}"}),
    "vertex": (
        f"/v1beta1/projects/PROJECT/locations/global{VERTEX}",
        {"authorization": f"Bearer {KEY}"},
    ),
    "vertex-key": (f"/v1beta1{VERTEX}", {"x-goog-api-key": KEY}),
}


async def test_the_manuals_recipes_give_the_paths_and_headers_of_the_sdks(server, tmp_path):
    recipes = (ROOT / "docs/models.md").read_text().rpartition("```yaml")[2].partition("```")[0]
    recipes = re.sub(r"https://[^/\s]+", server.url, recipes)
    recipes = re.sub("key-command: .*", f"key-command: echo {KEY}", recipes)
    (path := tmp_path / "settings.yaml").write_text(recipes)
    environment = dict.fromkeys(re.findall(r"key-env: (\w+)", recipes), KEY)
    sent = {}
    async with Transport() as transport:
        access = ModelAccess(Keys(environment, lambda: read_endpoints(path)), transport)
        for name in access.keys.endpoints.by_name:
            model = await resolve(f"{name}/m", "", access)
            headers = (await access.delivery(model)).headers
            url = wire_for(model.protocol).url(model).removeprefix(server.url)
            sent[name] = url, {header: value for header, value in headers.items() if KEY in value}
    assert sent == AS_THE_SDKS_SEND
