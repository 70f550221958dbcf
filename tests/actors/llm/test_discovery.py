import pytest

from actors.llm.access import ModelAccess
from actors.llm.addresses import ollama_address
from actors.llm.discovery import resolve
from actors.llm.probes import UNKNOWN_MEDIA, UNKNOWN_WINDOW_TOKENS
from actors.llm.providers import api_key
from actors.llm.self_hosted.ollama import OLLAMA_WINDOW_TOKENS
from actors.llm.transport import Transport
from actors.llm.wire.base import ModelError
from events.model import REVISION, Model
from store.config.keys import Keys
from store.config.secrets import KEY_VARIABLES
from tests.kit.server import ModelServer


@pytest.fixture
def server():
    with ModelServer(window_tokens=8192) as server:
        yield server


async def find(server, name="", base_url="", **environment):
    async with Transport() as transport:
        keys = Keys({"OLLAMA_HOST": server.url, **environment})
        return await resolve(name, base_url, ModelAccess(keys, transport))


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
async def test_an_address_alone_means_its_first_model(server, ending):
    model = await find(server, base_url=server.base_url + ending)
    assert model == Model(
        "compat",
        "test-model",
        "chat",
        server.base_url,
        8192,
        media=UNKNOWN_MEDIA,
        revision=REVISION,
    )


@pytest.mark.parametrize(
    ("pages", "window_tokens"),
    [
        ({}, UNKNOWN_WINDOW_TOKENS),
        ({"/v1/models": ["nonsense"]}, UNKNOWN_WINDOW_TOKENS),
        ({"/props": {"default_generation_settings": {"n_ctx": 512}}}, 512),
        (
            {
                "/api/v1/models": {
                    "models": [
                        {"key": "a/b", "loaded_instances": [{"config": {"context_length": 99}}]}
                    ]
                }
            },
            99,
        ),
    ],
)
async def test_the_window_comes_from_wherever_the_server_tells_it(server, pages, window_tokens):
    server.pages = pages
    model = await find(server, "compat/a/b", server.base_url)
    assert (model.name, model.window_tokens) == ("a/b", window_tokens)


async def test_with_the_server_down_only_a_named_model_resolves(server):
    server.close()
    assert (await find(server, "compat/x", server.base_url)).window_tokens == UNKNOWN_WINDOW_TOKENS
    assert (await find(server, "ollama/x")).window_tokens == OLLAMA_WINDOW_TOKENS
    assert await find(server) is None
    with pytest.raises(ModelError, match="Could not connect"):
        await find(server, base_url=server.base_url)


async def test_a_running_ollama_offers_its_most_able_model(server):
    server.models = {"e": ["embedding"], "chat": ["completion"], "agent": ["completion", "tools"]}
    assert await find(server) == Model(
        "ollama", "agent", "ollama", server.url, 8192, reasoning="none", revision=REVISION
    )
    del server.models["agent"]
    model = await find(server)
    assert (model.name, model.tools) == ("chat", False)
    del server.models["chat"]
    assert await find(server) is None


async def test_ollama_gets_a_modest_window_unless_its_owner_chose_one(server):
    server.window_tokens = 1_000_000
    assert (await find(server)).window_tokens == OLLAMA_WINDOW_TOKENS
    server.pages["/api/ps"] = {"models": [{"name": "test-model:latest", "context_length": 99_000}]}
    assert (await find(server)).window_tokens == 99_000
    for loaded, window in ((4096, OLLAMA_WINDOW_TOKENS), (20_000, 20_000)):
        server.pages["/api/ps"] = {"models": [{"name": "test-model", "context_length": loaded}]}
        assert (await find(server)).window_tokens == window
    assert (await find(server, OLLAMA_CONTEXT_LENGTH="16384")).window_tokens == 16384
    server.pages["/api/show"] = {"parameters": "stop  x\nnum_ctx   2048"}
    assert (await find(server)).window_tokens == 2048


@pytest.mark.parametrize(
    ("name", "base_url", "fix"),
    [
        ("llama3", "", "PROVIDER/NAME"),
        ("nobody/x", "", "compat, .*local, .*ollama"),
        ("compat/x", "", "--base-url"),
        ("compat/x", "ftp://user:secret@127.0.0.1", "http or https"),
        ("compat/x", "http://user:secret/x@127.0.0.1", "http or https"),
    ],
)
async def test_a_bad_choice_names_its_fix(server, name, base_url, fix):
    with pytest.raises(ModelError, match=fix) as caught:
        await find(server, name, base_url)
    assert "secret" not in str(caught.value)


async def test_credentials_stay_out_of_the_model_and_go_only_to_their_server(server):
    address = server.base_url.replace("//", "//user:secret@") + "?key=hidden"
    with ModelServer() as other:
        async with Transport() as transport:
            logged = transport.keep_credentials(address)
            model = await resolve("", logged, ModelAccess(Keys({}), transport))
            await resolve("", other.base_url, ModelAccess(Keys({}), transport))
    assert model.base_url == logged == server.base_url
    assert server.probes[0].headers["authorization"].startswith("Basic ")
    assert server.probes[0].query == "key=hidden"
    assert (other.probes[0].headers["authorization"], other.probes[0].query) == (None, "")


async def test_a_provider_gets_only_its_own_key(server):
    keys = {name: name.lower() for name in KEY_VARIABLES}
    await find(server, "ollama/x", **keys)
    assert {probe.headers["authorization"] for probe in server.probes} == {None}
    await find(server, "compat/x", server.base_url, **keys)
    assert server.probes[-1].headers["authorization"] == "Bearer troupe_api_key"
    assert api_key("local", keys) == api_key("compat", {"OPENAI_API_KEY": "x"}) == ""


@pytest.mark.parametrize(
    ("written", "address"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8080", "http://127.0.0.1:8080"),
        ("8080", "http://127.0.0.1:8080"),
        (' "box:1" ', "http://box:1"),
        ("box/llm", "http://box:11434/llm"),
        ("https://me:pw@box", "https://me:pw@box"),
        ("::1", "http://[::1]:11434"),
        ("[::]:1", "http://[::1]:1"),
    ],
)
def test_ollama_host_is_read_as_people_write_it(written, address):
    assert ollama_address(written) == address
