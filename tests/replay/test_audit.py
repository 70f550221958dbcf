"""The readable audit: sources, what was left out, diffs, searches and earlier heads."""

import json
import re

import pytest
from PIL import Image

from events.commands import CommandFinished
from replay.audit.corpus import Corpus
from replay.audit.diff import diff_pieces
from replay.audit.matching import Needle
from replay.audit.prefix import broken_prefix
from replay.audit.report.coverage import Coverage
from replay.audit.sent import search_sessions
from store.memory.folder import Memory
from store.readable.audit import Audit
from store.readable.text import request_lines
from tests.kit.server import Call, Fail, Say

MODELS = {
    "chat": {"TROUPE_MODEL": "compat/test-model"},
    "ollama": {"TROUPE_MODEL": "ollama/test-model"},
    "messages": {"TROUPE_MODEL": "anthropic/test-model", "ANTHROPIC_API_KEY": "test-key"},
    "responses": {"TROUPE_MODEL": "openai/gpt-5", "OPENAI_API_KEY": "sk-test-key"},
    "gemini": {"TROUPE_MODEL": "gemini/gemini-4-hydrogen", "GOOGLE_API_KEY": "google-key"},
}
SYNTAX_KEYS = {
    *("role", "type", "status", "detail", "media_type", "mimeType", "url", "image_url"),
    *("id", "call_id", "tool_call_id", "tool_use_id", "name", "tool_name", "thoughtSignature"),
}
TEXT_FIELDS = ("messages", "input", "contents", "system", "systemInstruction", "tools")
READ = Call("read_file", {"file_path": "b.txt"})


def memory_of(user):
    return Memory(user.home.project(user.folder))


def unsourced_strings(pieces):
    """Each key and string that is left of the body once the spans with a source are gone."""
    spans = (span for piece in pieces for span in piece.spans)
    body = "".join(s.text if not s.source else "0" if s.encoding == "raw" else "" for s in spans)

    def walk(key, value):
        if isinstance(value, dict):
            return [found for pair in value.items() for found in walk(*pair)]
        if isinstance(value, list):
            return [found for member in value for found in walk(key, member)]
        return [(key, value)] if isinstance(value, str) and value else []

    return walk("", {key: value for key, value in json.loads(body).items() if key in TEXT_FIELDS})


def shown(user, number):
    return "\n".join(request_lines(Audit.of(user.session).labelled(number)))


def sightings(user, text):
    [searched] = search_sessions(Corpus.of([user.session]), Needle(text), Coverage())
    return list(searched.sightings.values())


@pytest.mark.parametrize("protocol", MODELS)
async def test_all_text_has_a_source_and_is_shown_with_it(user, server, protocol):
    user.env |= MODELS[protocol] | {"TROUPE_REFINE": "on"}
    server.models["test-model"] += ["vision", "thinking"]
    user.write("AGENTS.md", "Leave vendor alone.")
    user.write("a.txt", "FILE TEXT\n" * 400)
    user.write("b.txt", "RESULT TEXT")
    Image.new("RGB", (8, 8)).save(user.folder / "p.png")
    override = user.write_home("harness/safety.yaml", "body: Be very careful.")
    memory_of(user).save("tabs", "Use tabs.")
    paste = memory_of(user).save_paste("PASTED TEXT")
    references = f"@a.txt @{paste}" + ("" if protocol == "chat" else " @p.png")
    server.script(f"Explain {references}", Say("Reading.", "THOUGHT", [READ]), "Done. " * 400)
    async with user.live() as live:
        await live.say(f"explain {references}", "/refine off")
        server.script(Say("", "Only a thought."), "Fine. " * 200, "Fine.", "SUMMARY TEXT")
        await live.say("two", "three", "/compact", "four")

    audit = Audit.of(user.session)
    for number, request in audit.requests.items():
        assert request.prepared.model.protocol == protocol
        pieces = audit.pieces.pieces_of(number)
        for key, value in unsourced_strings(pieces):
            assert key in SYNTAX_KEYS and re.fullmatch(r"[\w/:;,-]+", value), (key, value)
        parts = audit.labelled(number).parts
        sourced = [span for piece in pieces for span in piece.spans if span.source]
        assert len(sourced) == sum((p.kind == "call") + bool(p.source) for p in parts)
        assert all(part.role and part.message for part in parts if part.section == "messages")
    text = shown(user, 3)
    in_order = [
        "== system prompt",
        f"[harness safety, from {override}]",
        "[project instructions AGENTS.md]\n    Leave vendor alone.",
        "[memory tabs]\n    - tabs: Use tabs.",
        "== message 1: user\n[rewrite, turn 1]\n    Explain",
        "[file a.txt, turn 1]",
        "PASTED TEXT",
        "== message 2: assistant",
        ', turn 1] call read_file\n    {"file_path"',
        "[tool result read_file, turn 1]\n    1\tRESULT TEXT",
        "== left out",
    ]
    assert re.search(".*".join(map(re.escape, in_order)), text, re.DOTALL), text
    assert "[harness tool-read_file] schema read_file" in text and "[paste " in text
    assert protocol == "chat" or "[file p.png, turn 1] media: image/png, " in text
    assert protocol not in ("messages", "ollama") or "reasoning\n    THOUGHT" in text
    assert "[typed text, turn 1]" in shown(user, 1)
    last = shown(user, len(audit.requests))
    assert "[summary compaction]" in last and "replaced by a summary" in last


async def test_an_old_request_is_shown_as_it_was_and_no_escape_gets_out(user, server):
    user.write("a.txt", "OLD TEXT")
    server.script("\x1b]0;title\x07\x1b[2Jred")
    async with user.live() as live:
        assert "No request" in await live.command("/audit")
        await live.say("see @a.txt", "two")
        user.write("a.txt", "NEW TEXT")
        await live.say("/effort max", "see @a.txt", "/audit")
        content = live.events(CommandFinished)[-1].content
        assert "1 to 3" in await live.command("/audit 9")
        assert (await live.command("/audit x")).startswith("Usage")
    assert content.blob and user.session.blobs.get_text(content) == shown(user, 3)
    out = user.run("audit", "--request", 2).out
    assert "OLD TEXT" in out and "NEW TEXT" not in out and "effort-max" not in out
    assert "\x1b" not in out and r"\x1b[2Jred" in out
    [request] = user.json("audit", "--request", 2)
    assert request["parts"][-1]["label"] == "typed text, turn 2" and request["sha256"]
    table = user.run("audit").out
    assert max(map(len, table.splitlines())) <= 100 and server.base_url in table


async def test_a_cut_result_is_named(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"
    server.script(Say(calls=[Call("bash_exec", {"command": "seq 100000"})]))
    async with user.live() as live:
        await live.say("count")
    assert "(tool result bash_exec, turn 1): cut from 588.9 KB to " in shown(user, 2)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], None),
        (["/efficiency prompt summary"], "went to summaries"),
        (["/harness disable safety"], "disabled-sections"),
        (["/compact"], "a compaction"),
        (["/drop 1"], "/drop"),
        (["/clear"], "/clear"),
        (["/rewind 1 chat"], "a rewind"),
        (["/model compat/other"], "a model switch"),
        (["/memory delete tabs"], "the memory index"),
        (["/thinking high"], "thinking became high"),
    ],
)
async def test_a_broken_prefix_has_its_cause(user, server, lines, cause):
    user.env["TROUPE_EFFICIENCY"] = "full"
    memory_of(user).save("tabs", "Use tabs.")
    server.script(*["Long. " * 300] * 2)
    async with user.live(interactive=False) as live:
        await live.say("one", "two", *lines, "three")
    broken = broken_prefix(Audit.of(user.session), 2, len(server.requests))
    if cause is None:
        assert broken is None
        return
    assert len(broken.causes) == 1 and cause in broken.causes[0]
    old, new, offset = server.requests[1].body, server.requests[-1].body, broken.offset_bytes
    assert old[:offset] == new[:offset] and old[offset] != new[offset]


async def test_a_diff_shows_the_changed_line_of_the_harness_and_trimming(user, server):
    user.env |= {"TROUPE_EFFICIENCY": "full", "TROUPE_CONTEXT": "trim"}
    user.write("b.txt", "b")
    user.write_home("harness/mine.yaml", "body: |\n  One.\n  Two.")
    server.script(Say(calls=[READ]))
    async with user.live() as live:
        await live.say("one", "two")
        user.write_home("harness/mine.yaml", "body: |\n  One.\n  Three.")
        await live.say("/harness reload", "three")
    out = user.run("audit", "--diff", 3, 4).out
    assert "    One.\n  - Two.\n  + Three.\n" in out and "the harness changed: mine" in out
    assert "extends request 1" in user.run("audit", "--diff", 1, 2).out
    audit = Audit.of(user.session)
    assert "trimming" in broken_prefix(audit, 2, 3).causes[0]
    assert not list(diff_pieces(*[audit.pieces.pieces_of(2)] * 2, audit.read_blob))


async def test_a_search_reads_text_as_the_model_does(user, server):
    user.write("acme.csv", 'Zoë said "hi"\r\nback\\slash\r\n' + "filler\r\n" * 500)
    user.write("unsent.txt", "PRIVATE")
    server.script("ok", Fail(503), Say(calls=[Call("recall", {"query": 'é "x"\ny'})]), "ok", "ok")
    async with user.live() as live:
        await live.say("hi", "see @acme.csv", "/clear")
        server.script("LAST ANSWER")
        await live.say("again", "last")
    for text in ('Zoë said "hi"\nback\\slash', 'hi"\r\nback', "Zoe\u0308", "acme.csv"):
        [seen] = sightings(user, text)
        assert [request.prepared.request for request in seen.requests] == [2, 3, 4]
        assert any(label.startswith("file acme.csv, turn 2") for label in seen.sources)
    assert len(sightings(user, "see\n--- @acme.csv ---\nZoë")[0].sources) >= 2
    assert sightings(user, 'é "x"\ny')
    assert not sightings(user, "PRIVATE") and not sightings(user, "LAST ANSWER")
    out = user.run("audit", "--grep", "Zoë", "--all").out
    assert "requests  2-4" in out and f"compat/test-model at {server.base_url}" in out
    assert "Never sent" in user.run("audit", "--grep", "PRIVATE", status=1).out


async def test_a_session_that_cannot_be_read_is_not_a_never(user):
    user.expects_damage = True
    async with user.live() as live:
        await live.say("EARLY", "LATE")
    user.session.log.write_bytes(user.session.log.read_bytes().replace(b"LATE", b"GONE"))
    done = user.run("audit", "--grep", "LATE", "--all", status=2)
    assert done.out.startswith("Unknown") and user.session.id in done.err
    assert sightings(user, "EARLY")


async def test_a_request_that_got_no_reply_is_marked(user, server):
    async with user.live() as live:
        await live.say("one")
        server.close()
        await live.say("SECOND")
    [seen] = sightings(user, "SECOND")
    assert seen.unanswered == seen.requests


async def test_an_earlier_head_holds_until_the_log_is_cut(user):
    async with user.live() as live:
        await live.say("one")
    short = user.session.log.read_bytes()
    first = json.loads(short.splitlines()[-1])
    async with user.live(resume=True) as live:
        await live.say("two")
    whole, followed = user.session.log.read_bytes(), len(user.events()) - first["seq"]
    out = user.run("verify", "--head", first["hash"][:12]).out
    assert f"{followed} events followed" in out
    user.session.log.write_bytes(short)
    head = re.search(r"head (\w{64})", out)[1]
    assert "rewritten or cut" in user.run("verify", "--head", head, status=1).err
    assert "12 or more" in user.run("verify", "--head", "abc", status=2).err
    user.session.log.write_bytes(whole)


def test_the_slash_command_shortens_a_long_part_and_says_where_the_rest_is(user):
    user.write("long.txt", "".join(f"row {number}\n" for number in range(1, 101)))
    shown = user.run(input="see @long.txt\n/audit\n").out
    assert "    row 11\n[89 more lines: troupe audit --request 1]" in shown
    assert "row 100" in user.run("audit", "--request", 1).out
