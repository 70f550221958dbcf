"""A real model calls a tool, reads its result and answers, through the real llama-server."""

import json

import pytest
import trio
import yaml

from actors.llm.local import obtain
from actors.llm.local.header import replacement_template
from events.requests import ReplyCompleted, RequestFailed, RequestPrepared
from events.tools import ToolFinished
from store.readable.audit import Audit
from tests.kit.real_model import CACHE_DIR, agree, ignore_progress
from tests.live.servers import MODEL, run_llama

PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
PATIENCE_S = 900


@pytest.fixture(scope="module")
def starter_url(tmp_path_factory):
    folder, models = tmp_path_factory.mktemp("starter"), CACHE_DIR / "models"
    starter = trio.run(lambda: obtain("starter", models, consent=agree, progress=ignore_progress))
    template = folder / "tools.jinja"
    template.write_text(replacement_template(starter.path))
    options = {"--chat-template-file": template, "--n-predict": 128}
    with run_llama(folder, starter.path, options) as url:
        yield url


@pytest.mark.parametrize(
    ("protocol", "code"), list(zip(PATHS, ("4172", "9305", "6681"), strict=True))
)
def test_the_answer_holds_what_only_the_tool_could_tell(user, starter_url, protocol, code):
    models = {MODEL: {"small": True, "max-output": 128}}
    endpoint = {"protocol": protocol, "base-url": f"{starter_url}/v1", "models": models}
    settings = {"endpoints": {"llama": endpoint}, "idle-timeout": f"{PATIENCE_S}s"}
    user.write_home(user.home.settings.name, yaml.safe_dump(settings))
    user.write("code.txt", f"The code is {code}.\n")

    prompt = "Read the file code.txt and tell me the code in it."
    done = user.run("--model", f"llama/{MODEL}", "-p", prompt, timeout_s=PATIENCE_S)

    assert code in done.out
    assert [(each.tool, each.outcome) for each in user.events(ToolFinished)] == [
        ("read_file", "ok")
    ]
    assert {each.url for each in user.events(RequestPrepared)} == {starter_url + PATHS[protocol]}
    assert user.events(RequestFailed) == []
    # The server parsed the call. One that troupe had read out of text would have an id of ours.
    [call] = user.events(ReplyCompleted)[0].calls
    assert not call.id.startswith("call_r1_")
    first, second = (json.dumps(json.loads(Audit.of(user.session).body(n))) for n in (1, 2))
    assert code not in first
    assert code in second and second.count(call.id) == 2
