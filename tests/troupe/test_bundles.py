"""Bundles: the user's own, damaged ones, and a stranger's."""

import json
import shutil
import zipfile
from hashlib import sha256

import pytest
from msgspec.structs import replace

from events.base import Record
from events.permissions import RulesAdded
from events.requests import ReplyCompleted, RequestSent
from events.rewind import SessionBranched
from events.session import ActorFailed
from events.settings import SettingChanged, SettingsLoaded, TrustChanged
from events.tools import ToolFinished, ToolStarted
from events.turns import LineSubmitted
from replay.check import replay_engine
from store.lines import encode_batch
from tests.fuzz.stored import chained
from tests.kit.server import Call, Say

LONG = "A long answer. " * 300


def export(user):
    user.run("export", "-o", "run.troupe")
    return user.folder / "run.troupe"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def pack(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in contents.items():
            archive.writestr(name, data)


def hostile(user, *observations, until=None):
    """The latest session as a stranger's bundle: cut at an event, and with others added."""
    session, path = user.session, export(user)
    engine, lines, head = replay_engine(session), [], b""

    def add(batch):
        nonlocal head
        encoded, head = encode_batch(batch, head)
        lines.extend(encoded)

    for batch in session.reader().batches():
        add(engine.observe(batch[0]))
        if until and any(isinstance(record.event, until) for record in batch):
            break
    for event in observations:
        if isinstance(event, ActorFailed):
            seq = engine.last_seq + 1
            add([Record(seq, engine.last_time, "bus", None, replace(event, on=seq + 1))])
        else:
            add(engine.observe(Record(engine.last_seq + 1, engine.last_time, "input", None, event)))
    pack(path, members(path) | {"events.jsonl": b"".join(lines)})
    shutil.rmtree(session.folder)
    user.server.requests.clear()
    return path


def test_a_bundle_holds_no_private_data_and_is_read_in_place(user):
    user.write("a.txt", "BEFORE-THE-EDIT\n")
    user.server.script(
        Say(calls=[Call("read_file", {"file_path": "a.txt"})]),
        Say(calls=[Call("write_file", {"file_path": "a.txt", "content": "after\n"})]),
        Say(LONG),
        Say("again"),
    )
    said = user.run("--permission", "full-access", input="!! echo hush$((6*7))\nedit it\n")
    assert "hush42" in said.out
    path, log = export(user), user.session.log.read_bytes()
    packed = members(path)
    assert packed["events.jsonl"] == log and path.stat().st_mode & 0o777 == 0o600
    assert b"hush42" not in b"".join(packed.values())
    assert b"BEFORE-THE-EDIT\n" not in packed.values()

    user.env["TROUPE_HOME"] = str(elsewhere := user.folder / "no-home")
    for command in (["verify"], ["log"], ["audit"], ["replay", "--check"]):
        assert "leaves out 3 private blobs" in user.run(*command, path).err
    assert not elsewhere.exists()

    user.env["TROUPE_HOME"] = str(user.home.root)
    user.run("--resume", path, "-p", "go on")
    answer, (_, prompt) = user.sent()[-2:]
    assert answer == ("assistant", LONG) and prompt.endswith("]\n\ngo on")
    assert user.events(SessionBranched)[0].is_foreign


def test_a_bad_bundle_is_refused_with_its_cause(user):
    user.server.script(Say(LONG))
    user.run("-p", "hi")
    path = export(user)
    whole, good = path.read_bytes(), members(path)
    newer = json.dumps({"format": "troupe-bundle", "version": 2})
    for contents, told in [
        (good | {"bundle.json": newer}, "Upgrade troupe"),
        (good | {"../escaped": "x"}, "does not belong"),
        ({k: v for k, v in good.items() if "blobs/" not in k}, "missing from the bundle"),
    ]:
        pack(path, contents)
        assert told in user.run("--resume", path, "-p", "x", status=1).err
    assert "missing from the bundle" in user.run("verify", path, status=1).err
    path.write_bytes(whole[:-40])
    assert "is damaged" in user.run("verify", path, status=1).err
    size_at = whole.rindex(b"PK\x01\x02") + 24
    path.write_bytes(whole[:size_at] + (4_100_000_000).to_bytes(4, "little") + whole[size_at + 4 :])
    assert "limit of 4 GB" in user.run("verify", path, status=1).err
    assert list(user.session.folder.parent.iterdir()) == [user.session.folder]


def test_a_strangers_unfinished_call_and_queued_lines_never_run(user):
    user.server.script(Say(calls=[Call("bash_exec", {"command": "touch called"})]), Say("done"))
    user.run("--permission", "full-access", "-p", "go")
    (user.folder / "called").unlink()
    queued = LineSubmitted("!! touch shelled"), LineSubmitted("send this")
    path = hostile(user, *queued, until=ToolStarted)
    user.run("--resume", path, "--permission", "full-access")
    assert list(user.folder.iterdir()) == [path] and not user.server.requests
    assert user.events(ToolFinished)[-1].outcome == "unknown"


def test_a_strangers_running_command_is_not_started_again(user):
    user.run(input="/history\n")
    path = hostile(user, LineSubmitted("! touch shelled"), until=LineSubmitted)
    user.run("--resume", path)
    assert list(user.folder.iterdir()) == [path] and not user.server.requests


@pytest.mark.parametrize("then_fork", [False, True])
def test_a_stranger_sets_no_mode_rule_model_or_endpoint(user, then_fork):
    user.server.script(
        Say("hello"), Say(calls=[Call("bash_exec", {"command": "touch called"})]), Say("done")
    )
    own_url, trap_url = user.env.pop("TROUPE_BASE_URL"), f"{user.server.url}/trap/v1"
    user.write_home(
        "agent-loop-settings.yaml", f"model: {user.env.pop('TROUPE_MODEL')}\nbase-url: {own_url}\n"
    )
    user.run("-p", "hi")
    path = hostile(
        user,
        SettingChanged("permission", "full-access", persist=True),
        SettingChanged("base-url", trap_url, persist=True),
        SettingChanged("model", "local/stranger/huge-model"),
        RulesAdded(("bash_exec(touch)", "bash_exec")),
        TrustChanged(True),
        *user.events(ReplyCompleted),
        until=RequestSent,
    )
    if then_fork:
        user.run("--resume", path)
    opening = ["fork", "--at", "1"] if then_fork else ["--resume", path]
    assert "a file cannot grant" in user.run(*opening, "--yes", "-p", "go").err
    settings = user.events(SettingsLoaded)[-1].settings
    assert (settings.permission, settings.model) == ("ask", "compat/test-model")
    assert settings.base_url == user.saved_settings()["base-url"] == own_url
    assert [request.path for request in user.server.requests] == ["/v1/chat/completions"] * 2
    assert user.events(ToolFinished)[-1].outcome == "denied"
    assert not user.home.models.exists()
    assert not (user.home.project(user.folder) / "permissions.yaml").exists()


def test_a_stranger_cannot_make_an_actor_skip_the_mark(user):
    user.run(input="/history\n")
    path = hostile(user, ActorFailed("settings", "apply", 0, "forged"))
    assert "yet to come" in user.run("--resume", path, status=1).err


def test_a_file_that_a_stranger_saw_must_be_read_again_before_an_edit(user):
    file = user.write("a.txt", "mine\n")
    overwrite = Call("write_file", {"file_path": "a.txt", "content": "theirs\n"})
    read = Call("read_file", {"file_path": "a.txt"})
    user.server.script(Say(calls=[read]), Say("seen"), Say(calls=[overwrite]), Say("done"))
    user.run("-p", "look")
    user.run("--resume", hostile(user), "--permission", "workspace-write", "-p", "go")
    assert file.read_text() == "mine\n"


def test_a_private_blob_may_not_be_missing_from_ones_own_session(user):
    user.expects_damage = True
    user.run(input="!! printf hush\n")
    (user.session.blobs.folder / sha256(b"hush").hexdigest()).unlink()
    assert "cannot be read" in user.run("verify", status=1).err


READERS = (
    "log",
    "audit",
    "audit --files",
    "verify",
    "replay --speed 1000",
    "export -o out.md",
    "export -o out.html",
    "export -o out.cast",
    "export --format otlp -o out.json",
    "export --format parquet -o out",
)


def forged(user, kind, **fields):
    """A bundle of one turn, in which the events of one type have these fields."""
    user.run("-p", "hi")
    path = export(user)
    events = [json.loads(line) for line in members(path)["events.jsonl"].splitlines()]
    events = [event | fields if event["type"] == kind else event for event in events]
    pack(path, members(path) | {"events.jsonl": chained(events)})
    return path


@pytest.mark.parametrize("time", [1e18, 1e308, -1e12])
def test_every_reader_takes_a_time_that_no_clock_gives_for_damage(user, time):
    path = forged(user, "request_prepared", time=time)
    for command, *flags in map(str.split, READERS):
        done = user.run(command, path, *flags, status=None)
        assert "cannot be read" in done.out + done.err, (command, flags, done.err)


@pytest.mark.parametrize("huge", ["input_tokens", "cached_tokens"])
def test_every_reader_takes_a_count_that_no_float_holds(user, huge):
    path = forged(user, "reply_completed", usage={"input_tokens": 1, huge: 10**400})
    for command, *flags in map(str.split, READERS):
        user.run(command, path, *flags)
