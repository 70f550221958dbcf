"""Text that a server received is reported as sent or unknown, whatever is done to the store."""

import base64
import html
import json
import quopri
import shutil
from urllib.parse import quote, quote_plus

import pytest
import trio
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from events.session import AppendFailed, NoticeRaised
from events.turns import TurnFinished
from replay.audit.corpus import Corpus
from replay.audit.matching import Needle
from replay.audit.report.coverage import Coverage
from replay.audit.sent import search_sessions
from store.log import LogDamaged
from tests.kit.server import Call, Say

ESCAPES = [
    json.dumps,
    ascii,
    html.escape,
    quote,
    quote_plus,
    lambda text: repr(text.encode()),
    lambda text: "".join(f"\\{byte:03o}" for byte in text.encode()),
    lambda text: "".join(
        f"\\u{ord(letter):04x}" if ord(letter) < 2**16 else letter for letter in text
    ),
    lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
    lambda text: text.replace('"', '""'),
    lambda text: quopri.encodestring(text.encode()).decode(),
]
WORDS = st.text("aZ09 ëü東😀\"'<>/", min_size=4, max_size=20).map(lambda text: f"k{text}y")


@given(
    WORDS, st.lists(st.sampled_from(ESCAPES), max_size=2), st.text("ab", max_size=3), st.booleans()
)
@settings(deadline=None, max_examples=300, derandomize=True)
def test_text_is_found_however_it_was_escaped(text, escapes, lead, in_base64):
    held = f"{lead} {text} end"
    if in_base64:
        held = base64.encodebytes(held.encode()).decode()
    for escape in escapes:
        held = escape(held)
    assert Needle(text).is_in(held)
    assert not Needle(f"other{text}").is_in(held)


def test_text_is_found_as_it_stood_and_in_indented_base64():
    assert Needle(r"one\r\ntwo", is_regex=True).is_in("one\r\ntwo")
    assert Needle("cafe").is_in("cafe\N{COMBINING ACUTE ACCENT}")
    lines = base64.encodebytes(b"x" * 50 + b" the-password ").decode().splitlines()
    in_yaml = "key: !!binary |\n" + "".join(f"    {line}\n" for line in lines)
    assert all(map(Needle("the-password").is_in, (in_yaml, json.dumps(in_yaml))))
    assert "base64 as you typed it" in Needle("the-password", ignores_case=True).describe()


def talk(user, *prompts, resume=False):
    async def session():
        async with user.live(resume=resume) as live:
            await live.say(*prompts)

    trio.run(session)


HARMS = st.tuples(
    st.sampled_from(["flip", "zero", "cut", "remove", "swap", "overwrite"]),
    *(st.integers(0, 99), st.integers(0, 99), st.floats(0, 1)),
)


def do_harm(files, kind, first, second, place):
    file, other = files[first % len(files)], files[second % len(files)]
    if not (file.exists() and other.exists() and (data := bytearray(file.read_bytes()))):
        return
    at = int((1 - place**3) * (len(data) - 1))  # Mostly near the end, where crashes tear.
    if kind == "flip":
        data[at] ^= 1 << second % 8
    elif kind == "zero":
        data[at : at + 512] = bytes(len(data[at : at + 512]))
    elif kind == "cut":
        del data[at - (data[at - 1 : at] == b"\n") :]  # A clean cut is the stated exception.
    elif kind in ("swap", "overwrite"):
        data, own = other.read_bytes(), data
        other.write_bytes(own if kind == "swap" else data)
    file.write_bytes(data)
    if kind == "remove":
        file.unlink()


def test_no_harm_to_a_store_gives_never_sent(user, tmp_path):
    user.expects_damage = True
    user.env["TROUPE_CHECKPOINTS"] = "off"  # Their clean-up would race with the copying below.
    user.write("big.txt", "filler\n" * 600 + "IN-A-BLOB")
    talk(user, "EARLY", "look at @big.txt", "LATE")
    user.run("fork", "--at", "1", "-p", "IN-THE-FORK")
    talk(user, "ELSEWHERE")
    shutil.copytree(user.home.vault, tmp_path / "intact")

    @given(st.lists(HARMS, min_size=1, max_size=3))
    @settings(deadline=None, max_examples=80, suppress_health_check=list(HealthCheck))
    def check(harms):
        shutil.rmtree(user.home.vault)
        shutil.copytree(tmp_path / "intact", user.home.vault)
        files = sorted(path for path in user.home.vault.glob("*/sessions/**/*") if path.is_file())
        for harm in harms:
            do_harm(files, *harm)
        for text in ("EARLY", "IN-A-BLOB", "LATE", "IN-THE-FORK", "ELSEWHERE"):
            coverage = Coverage()
            results = list(search_sessions(Corpus.of_home(user.home), Needle(text), coverage))
            assert coverage.unread or any(each.sightings for each in results), text

    check()


def test_zeros_before_later_writes_are_damage_and_nothing_is_set_aside(user):
    user.expects_damage = True
    talk(user, *(f"prompt {number}" for number in range(5)))
    data = bytearray(user.session.log.read_bytes())
    at = data.index(b"prompt 1")
    data[at : at + 512] = bytes(512)
    user.session.log.write_bytes(data)
    assert "Unknown" in user.run("audit", "--grep", "prompt 4", status=2).out
    with pytest.raises(LogDamaged):
        talk(user, resume=True)
    assert user.session.log.read_bytes() == data
    assert "1 bad" in user.run("verify", "--all", status=1).out


def test_a_torn_write_keeps_the_answer_unknown_when_set_aside_and_in_a_bundle(user):
    talk(user, "hi")
    with user.session.log.open("ab") as log:
        log.write(b'{"seq":')
    assert "Warning" in user.run("export", "-o", "a.troupe").err
    user.run("audit", "a.troupe", "--grep", "HERON", status=2)
    talk(user, resume=True)
    assert "set aside" in user.run("verify").out
    next(user.session.folder.glob("torn-after-*")).unlink()
    assert "set aside" in user.run("audit", "--grep", "HERON", status=2).err


def test_no_bundle_is_passed_over_for_a_link_or_its_letter_case(user, tmp_path):
    talk(user, "HERON")
    team, ann = tmp_path / "team", tmp_path / "ann"
    for folder in team, ann:
        folder.mkdir()
    user.call("export", "-o", ann / "A.TROUPE")
    (team / "ann").symlink_to(ann)
    (ann / "back").symlink_to(team)
    assert "in 1 of 1 request" in user.call("audit", team, "--grep", "HERON").out
    user.call("audit", team, "--grep", "EGRET", status=1)
    (team / "bob").symlink_to(tmp_path / "unmounted")
    assert "bob is a link" in user.call("audit", team, "--grep", "EGRET", status=2).err


def test_sessions_behind_a_link_that_leads_nowhere_are_unknown(user, tmp_path):
    talk(user, "HERON")
    for folder in (user.session.folder, *user.session.folder.parents[:3]):
        shutil.move(folder, tmp_path / "away")
        folder.symlink_to(tmp_path / "unmounted")
        assert "is a link" in user.call("audit", "--all", "--grep", "HERON", status=2).err
        folder.unlink()
        shutil.move(tmp_path / "away", folder)


def test_the_answer_says_how_it_searched(user):
    user.write("people.jsonl", json.dumps({"name": "Zoë Müller"}) + "\nkey sk_live\nsecond line\n")
    user.server.script(Say(calls=[Call("read_file", {"file_path": "people.jsonl"})]))
    talk(user, "read")
    for found in ("Zoë Müller", "sk_live\nsecond"):
        assert "Sent: " in user.call("audit", "--grep", found).out
    answer = user.run("audit", "--grep", "SK_(live|test)", status=1).out
    assert "Never sent" in answer and "literal text" in answer and "--regex" in answer
    user.run("audit", "--grep", "SK_(live|test)", "--regex", "--ignore-case")
    assert "not a regular expression" in user.run("audit", "--grep", "(", "--regex", status=2).err


@pytest.mark.parametrize("removes", [False, True], ids=["replaced", "removed"])
async def test_a_log_that_is_replaced_or_removed_is_put_back(user, removes):
    user.env["TROUPE_CHECKPOINTS"] = "off"
    async with user.live() as live:
        await live.say("one")
        log = user.session.log
        if removes:
            shutil.rmtree(user.home.vault)
        else:
            shutil.copy(log, log.with_name("copy")).replace(log)
        await live.say("two")
    assert len(user.events(TurnFinished)) == 2
    assert any("It is back" in notice.text for notice in user.events(NoticeRaised))
    user.expects_damage = removes


async def test_nothing_is_sent_once_the_log_was_cut_in_place(user):
    async with user.live() as live:
        await live.say("one")
        failures, whole = live.bus.open_port("test", (AppendFailed,)), user.session.log.read_bytes()
        user.session.log.write_bytes(whole[:100])
        live.submit("two")
        assert "another program" in (await failures.receive()).error
        assert len(user.server.requests) == 1
        user.session.log.write_bytes(whole)
        live.port.retry_append()
        await live.idle()


def test_a_damaged_blob_is_named_and_the_same_content_mends_it(user):
    user.write("big.txt", "filler\n" * 600)
    talk(user, "see @big.txt")
    [blob] = (
        path for path in user.session.blobs.folder.iterdir() if b"filler" in path.read_bytes()
    )
    blob.write_bytes(b"rot")
    talk(user, "and?", "again @big.txt", resume=True)
    _, failed, mended = user.events(TurnFinished)
    assert "file big.txt" in failed.reason and "/drop" in failed.reason
    assert mended.outcome == "answered"
