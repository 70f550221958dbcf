"""What the second release began to store still opens whole."""

import re
import shutil
import tarfile
from hashlib import sha256
from pathlib import Path

import pytest

from actors.tools.approval import load_rules
from events.agents import AgentKindsListed
from events.hooks import HookReturned
from store.config.endpoints import read_endpoints
from store.config.settings import file_layer
from store.config.trust import load_repository
from tests.kit.server import Call, Say
from tests.kit.user import User

V2 = Path(__file__).with_name("v2")
PIN = "faa71d7e0c4658da3002d8585bb9f1e5aaa6a7cc1414c09b171d9a2fe98d0811"
LOG_AND_BUNDLE = pytest.mark.parametrize("name", [(), ("sample.troupe",)], ids=["log", "bundle"])


@pytest.fixture
def veteran(tmp_path, server):
    user = User(tmp_path, server)
    shutil.copytree(V2 / "home", user.home.root)
    for path in user.home.settings, user.home.credentials:  # They name a server that is gone.
        path.write_text(re.sub(r"http://\S+/v1", server.base_url, path.read_text()))
    with tarfile.open(V2 / "project.tar.gz") as archive:
        archive.extractall(user.home.project(user.folder), filter="data")
    user.write(".troupe/settings.yaml", (V2 / "repository-settings.yaml").read_bytes())
    user.write("sessions/sample.json", (V2 / "sample.json").read_bytes())
    user.write("sample.troupe", (V2 / "sample.troupe").read_bytes())
    yield user
    assert not server.rejections


def test_the_samples_and_the_corpus_are_never_recorded_again():
    files = sorted(filter(Path.is_file, (*V2.rglob("*"), *V2.parent.glob("corpus/2/*"))))
    digests = b"".join(sha256(path.read_bytes()).digest() for path in files)
    assert sha256(digests).hexdigest() == PIN


@LOG_AND_BUNDLE
def test_a_session_verifies_replays_and_gives_its_patch(veteran, name):
    assert "14 requests" in veteran.call("verify", *name).out
    veteran.call("replay", "--check", *name)
    patch = veteran.call("diff", *name).out
    assert "-PORT = 80\n+PORT = 8080\n" in patch and "+heron\n" in patch


@LOG_AND_BUNDLE
def test_a_fork_gets_the_files_of_its_turn(veteran, name, tmp_path):
    veteran.run("fork", *name, "--at", 1, "--into", tmp_path / "fork", "-p", "and now?")
    assert (tmp_path / "fork/app.py").read_text() == "PORT = 8080\n"
    assert not (tmp_path / "fork/bird.txt").exists()
    assert ("assistant", "The port is now 8080.") in veteran.sent()


def test_the_saved_session_resumes(veteran):
    veteran.run("--resume", "sample", "-p", "and now?")
    assert ("assistant", "Still a heron.") in veteran.sent()


def test_settings_rules_and_trust_open(veteran):
    home = veteran.home
    settings = file_layer(home.settings)
    assert settings.problems == [] and settings.values["permission"] == "sandbox"
    assert len(settings.values) == 7 and [hook.matcher for hook in settings.hooks] == ["Bash"]
    assert read_endpoints(home.settings).by_name["work"].about("any").window == 128_000
    (loaded,) = load_rules(home.project(veteran.folder))
    assert loaded.rules == (
        "sandboxed run git commit *",
        "unconfined touch made",
        "connect example.com",
    )
    assert load_repository(home, veteran.folder).is_trusted


def test_the_endpoint_its_key_the_hook_and_the_agent_are_used(veteran, server):
    veteran.env |= {"TROUPE_MODEL": "work/test-model", "TROUPE_PERMISSION": "ask"}
    del veteran.env["TROUPE_BASE_URL"]
    server.script(Say(calls=[Call("bash_exec", {"command": "echo git push"})]))
    veteran.run("-p", "push")
    headers = server.requests[0].headers
    assert headers["authorization"] == "Bearer dummy-key-for-the-sample"
    assert headers["x-team"] == "tools"
    assert veteran.events(HookReturned)[0].reason == "Never push."
    (listed,) = veteran.events(AgentKindsListed)
    assert [(kind.name, kind.tools[0]) for kind in listed.kinds] == [("docs", "read_file")]
