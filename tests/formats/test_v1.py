"""What version 1 wrote still opens whole."""

from hashlib import sha256
from pathlib import Path

import pytest

from actors.llm.credentials import stored_keys
from actors.terminal.theme import load_theme
from actors.tools.approval import load_rules
from events.permissions import RulesLoaded
from events.requests import RequestSent
from harness.loader import lay_over, load_builtins
from replay.audit.verify import verify
from replay.check import check
from store.config.settings import file_layer
from store.config.trust import load_repository
from store.history import History
from store.memory.folder import Memory
from store.readable.audit import Audit
from store.sessions import find_session
from tests.kit.user import check_session

HERE = Path(__file__).parent
PINS = "8d792200d581590406e89f36a9995ddba11a4ba6d183ce94025d65acb80485c0"
EVENTS = 664
LOG_AND_BUNDLE = pytest.mark.parametrize("name", ["8b51ddc29a", "sample.troupe"])


def digest(data):
    return sha256(data).hexdigest()


def test_the_samples_are_never_recorded_again():
    pins, root = (HERE / "v1.sha256").read_bytes(), HERE / "v1"
    assert digest(pins) == PINS
    files = filter(Path.is_file, root.rglob("*"))
    found = {f"{digest(path.read_bytes())}  {path.relative_to(root)}" for path in files}
    assert found == set(pins.decode().splitlines())


@LOG_AND_BUNDLE
def test_a_session_verifies_and_audits_to_the_recorded_hashes(veteran, name):
    session = find_session(veteran.home, veteran.folder, name)
    assert verify(session).events == EVENTS
    audit = Audit.of(session)
    recorded = {sent.request: sent.sha256 for sent in veteran.events(RequestSent)}
    assert len(recorded) == 30
    assert {number: digest(audit.body(number)) for number in recorded} == recorded


def test_the_log_plays(veteran):
    shown = veteran.run("replay", "--speed", 1_000_000).out
    assert shown.index("The port is now 8080.") < shown.index("Still a heron.")


def test_the_check_passes_or_names_a_decision(veteran):
    if divergence := check(veteran.session).divergence:
        assert f"Decision {divergence.record.seq} differs" in divergence.describe()


async def test_the_log_resumes_and_is_only_added_to(veteran):
    before = veteran.session.log.read_bytes()
    async with veteran.live(resume=True) as live:
        await live.say("and now?")
    answer, (role, prompt) = veteran.sent()[-2:]
    assert answer == ("assistant", "Still a heron.") and role == "user"
    # The sample was recorded in another folder, which the model is told.
    assert prompt.startswith("[The working folder is no longer") and prompt.endswith("\nand now?")
    assert veteran.session.log.read_bytes().startswith(before)
    assert verify(veteran.session).events > EVENTS


def test_the_bundle_resumes(veteran):
    veteran.run("--resume", "sample.troupe", "-p", "and now?")
    assert ("assistant", "Still a heron.") in veteran.sent()
    verify(veteran.session)


def test_the_saved_session_resumes(veteran):
    veteran.run("--resume", "sample", "-p", "and now?")
    assert any("hello" in text for role, text in veteran.sent() if role == "user")
    check_session(veteran.session)


@pytest.mark.parametrize("lost", ["", "memory.jsonl"])
def test_memory_opens_from_its_log_or_its_notes(veteran, lost):
    project = veteran.home.project(veteran.folder)
    if lost:
        (project / lost).unlink()
    memory = Memory(project)
    assert len(memory.keys()) == 3 and not memory.problems()
    assert memory.get_text("port") == "The port is 8080."
    assert memory.get_text("long") == "café " * 500


def test_history_rules_and_trust_open(veteran):
    project = veteran.home.project(veteran.folder)
    assert History(project).load() == ["and café?", "/exit"]
    rules = ("edit .", "run touch made", "run echo *", "run sleep 1.3")
    assert list(load_rules(project)) == [RulesLoaded(rules)]
    veteran.write(".troupe/settings.yaml", "retries: 2\n")
    assert load_repository(veteran.home, veteran.folder).is_trusted


def test_settings_credentials_harness_and_theme_open(veteran):
    home = veteran.home
    settings = file_layer(home.settings)
    switches = dict.fromkeys(("refine", "judges", "handshake"), False)
    assert settings.values == {"context": "trim", "rounds": 50, "theme": "dusk", **switches}
    assert stored_keys(home, {}) == {"GROQ_API_KEY": "dummy-key-for-the-sample"}
    entries, problems = lay_over({}, home.harness)
    assert (entries["british"].body, entries["british"].order) == ("Write British English.", 105)
    assert problems == settings.problems == []
    assert load_theme("dusk", home.themes, 24).ascii


@pytest.mark.parametrize("name", ["init", "plan", "situation"])
def test_a_section_stays_one_when_a_later_built_in_takes_its_name(veteran, name):
    veteran.write_home(f"harness/{name}.yaml", "body: Mine.\n")
    entries, _ = lay_over(load_builtins(), veteran.home.harness)
    assert (entries[name].kind, entries[name].body) == ("preamble-section", "Mine.")
