"""`troupe audit --all`, `--files` and `--secrets`."""

import json
import shutil
import time
from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from events.base import Record
from events.content import Source, text_part
from events.references import ReferencesRead
from replay.audit.corpus import Claims
from replay.audit.matching import Needle
from replay.audit.period import Period
from replay.audit.report.reached import Reached, Reaching
from store.errors import UsageError
from tests.actors.tools.mcp.test_offers import PLAIN, configure
from tests.actors.world.http.site import open_site
from tests.kit.server import Call, Fail, Say
from tests.replay.test_never_sent import talk

TOKEN = "ghp_" + "q7Zk2LmP9xWv4RtB8nYc3HdF6sJa1GeU5oKi"
MODES = [(), ("--files",), ("--secrets",)]


def lines_of(user, *arguments, status=0):
    out = user.call("audit", *arguments, "--json", status=status).out
    by_type = {}
    for line in map(json.loads, out.splitlines()):
        by_type.setdefault(line.pop("type"), []).append(line)
    return by_type


def test_totals_equal_what_the_server_got_and_relatives_count_once(user, server, tmp_path):
    models = {"*": {"prices": {"input": 2, "output": 10}}}
    endpoints = {"work": {"base-url": server.base_url, "models": models}}
    user.write_home("agent-loop-settings.yaml", json.dumps({"endpoints": endpoints}))
    user.env["TROUPE_MODEL"] = "work/test-model"
    server.script(Fail(503))
    talk(user, "one")
    parent, team = user.session, tmp_path / "team"
    (team / "ann").mkdir(parents=True)
    user.call("export", "-o", team / "early.troupe")
    talk(user, "two", resume=True)
    user.call("export", "-o", team / "late.troupe")
    for name in "ab":
        user.run("fork", parent.id, "--at", "1", "-p", name)
        user.call("export", "-o", team / f"ann/{name}.troupe")
    found = lines_of(user, "--all")
    [total], [coverage] = found["total"], found["coverage"]
    assert total["requests"] == len(server.requests) == 5
    assert total["size_bytes"] == sum(len(request.body) for request in server.requests)
    dollars = (2 * total["input_tokens"] + 10 * total["output_tokens"]) / 1e6
    assert total["cost_usd"] == pytest.approx(dollars) and dollars
    assert (coverage["sessions"], coverage["unread"], total["unpriced_requests"]) == (3, [], 0)
    names = [found[each][0]["name"] for each in ("destination", "model", "folder", "day")]
    assert names == [server.url, "work/test-model", str(user.folder), date.today().isoformat()]
    assert "Total: 3 requests sent" in user.call("audit", parent.id).out
    assert "5 requests in 3 sessions." in user.call("audit", "--all", team).out
    assert "in 5 of 5 requests" in user.call("audit", team, "--grep", "one").out

    last = datetime.fromtimestamp(json.loads(parent.log.read_bytes().splitlines()[-1])["time"])
    for flag, count in (("--since", 2), ("--until", 3)):
        assert lines_of(user, "--all", flag, last.isoformat())["total"][0]["requests"] == count
    out = user.call("audit", "--all", "--until", "1d", "--grep", "one", status=1).out
    assert out.startswith("Not sent in this period")

    user.expects_damage = True
    shutil.rmtree(parent.folder)  # Its forks still hold its first turn.
    assert lines_of(user, "--all")["total"][0]["requests"] == 4


def test_web_tools_and_mcp_servers_are_destinations(user, server):
    configure(user, tracker=PLAIN)
    with open_site() as site:
        site.pages["/"] = 200, {}, b"hello"
        calls = [Call("http_request", {"url": site.url}), Call("mcp__tracker__bare", {})]
        server.script(Say(calls=[*calls, Call("bash_exec", {"command": "touch a"})]))
        talk(user, "go")
    found = lines_of(user, "--all")
    reached = [(each["way"], each["destination"], each["count"]) for each in found["reached"]]
    assert reached == [("mcp", "tracker", 1), ("web", "127.0.0.1", 1)]
    assert "1 command outside a sandbox" in user.call("audit", "--all").out
    assert found["total"][0]["unpriced_requests"] == 2


def test_a_reference_counts_under_its_host_as_a_web_tool_s_call_does():
    urls = "https://Example.com:8443/a.png", "https://example.com?key=1"
    read = ReferencesRead(1, tuple(text_part("image", Source("url", url)) for url in urls))
    reached = Reached()
    Reaching(reached, Period(), Claims()).apply(Record(1, 1.0, "references", None, read, 0))
    assert [(each.destination, each.count) for each in reached.in_order()] == [("example.com", 1)]


def test_files_are_those_whose_content_went_out(user, server):
    for name in ("attached", "read", "big", "edited", "listed", "late"):
        user.write(f"{name}.txt", f"{name} text\n" * (900 if name == "big" else 1))
    user.write("docs/found.txt", "a heron\n")
    user.write("AGENTS.md", "Be brief.")
    user.write(".claude/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nDo.")
    user.env["TROUPE_PERMISSION"] = "full-access"
    reads = [Call("read_file", {"file_path": f"{name}.txt"}) for name in ("read", "big", "none")]
    edit = {"file_path": "edited.txt", "old_string": "edited test", "new_string": "b"}
    others = [Call("search_local", {"query": "heron"}), Call("list_files", {})]
    server.script(Say(calls=[*reads, *others, Call("load_skill", {"name": "tidy"})]))
    server.script(Say(calls=[Call("edit_file", edit)]))
    talk(user, "see @attached.txt")
    found = lines_of(user, "--all", "--files")["file"]
    ways = {e["path"].removeprefix(f"{user.folder}/"): (e["request"], *e["ways"]) for e in found}
    assert b"edited text" in server.requests[2].body
    assert ways == {
        ".claude/skills/tidy/SKILL.md": (1, "load_skill", "skill"),
        f"AGENTS.md ({user.folder})": (1, "instructions"),
        "attached.txt": (1, "attached"),
        "big.txt": (2, "read_file"),
        "docs/found.txt": (2, "search_local"),
        "edited.txt": (3, "edit_file"),
        "read.txt": (2, "read_file"),
    }
    assert "output of commands" in user.call("audit", "--files").out


def test_secrets_that_were_sent_are_shown_masked_and_masked_ones_are_not_finds(user, server):
    user.write(".env", "db_password=hunter2-on-the-hill\n")
    user.write("notes.txt", f"use {TOKEN}\n")
    for setting in ("on", "off"):
        user.env["TROUPE_SECRETS"] = setting
        server.script(Say(calls=[Call("read_file", {"file_path": ".env"})]))
        talk(user, "see @notes.txt")
        if setting == "on":
            assert "No secret found in 2 requests" in user.call("audit", "--all", "--secrets").out
    leaky = user.session.id
    user.run("fork", "--at", "1", "-p", "/help", status=None)
    found = lines_of(user, "--all", "--secrets", status=1)["secret"]
    assert [(each["mask"][:19], each["source"], each["session"]) for each in found] == [
        ("[masked:GITHUB_TOKE", "file notes.txt, turn 1", leaky),
        ("[masked:db_password", f"tool result read_file, turn 1, of {user.folder}/.env", leaky),
    ]
    shown = user.call("audit", "--all", "--secrets", status=1).out + json.dumps(found)
    assert server.url in shown and TOKEN[4:12] not in shown and "hunter2" not in shown


def test_every_report_names_what_it_could_not_read(user, tmp_path):
    user.expects_damage = True
    user.write("big.txt", "filler\n" * 600)
    talk(user, "@big.txt", "LATE")
    session, whole = user.session, user.session.log.read_bytes()
    (tmp_path / "team").mkdir()
    user.call("export", "-o", tmp_path / "team/good.troupe")
    (tmp_path / "team/bad.troupe").write_text("not a zip")
    for mode in MODES:
        [coverage] = lines_of(user, "--all", tmp_path / "team", *mode, status=2)["coverage"]
        assert coverage["requests"] == 2 and "bad.troupe" in coverage["unread"][0]["session"]
    for damaged in (whole.replace(b"LATE", b"GONE"), whole + b'{"seq":', b""):
        session.log.write_bytes(damaged)
        for mode in MODES:
            out = user.call("audit", "--all", *mode, status=2).out
            assert "Incomplete" in out and session.id in out and "No secret found" not in out
    for mode in (("--secrets",), ("--grep", "LATE")):
        assert "No session matches" in user.call("audit", "typo", *mode, status=2).err
    assert "may not be the whole session" in user.call("audit", session.id).err
    session.log.write_bytes(whole)
    shutil.rmtree(session.blobs.folder)
    assert "Unknown" in user.call("audit", "--all", "--secrets", status=2).out


def test_a_skim_agrees_with_a_full_reading_wherever_its_blocks_end(user, monkeypatch):
    talk(user, "one", "two")
    full, types = user.session.reader(), {"request_sent", "turn_finished"}
    expected = [record for record in full.records() if record.event.type_name() in types]
    for block_bytes in (1, 700, 2**20):
        monkeypatch.setattr("store.log._COPY_BYTES", block_bytes)
        quick = user.session.reader()
        assert list(quick.skim(types)) == expected
        assert (quick.head, quick.offsets) == (full.head, full.offsets)


NOISE = ["\\", "\\\\", "\\n", "\\r", "\n", "\r\n", "\n1\t", "=", "=\n", "+", '""', "%", "&", " "]
FORMS = ["ranki nr", "RANKİ nr", "ran\u212ai+nr", "cmFua2kgbnI=", r"r\x61nki nr", "r%61nki%20nr"]


@given(
    st.sampled_from([*FORMS, "r&#97;nki nr", r"r\141nki nr", "r=61nki nr=3D"]),
    st.lists(st.tuples(st.integers(0, 14), st.sampled_from(NOISE)), max_size=3),
    st.booleans(),
)
@settings(deadline=None, max_examples=500, derandomize=True)
def test_the_quick_test_never_rules_out_what_a_reading_holds(text, noise, ignores_case):
    for at, inserted in noise:
        text = text[:at] + inserted + text[at:]
    needle = Needle("ranki nr", ignores_case=ignores_case)
    assert needle.is_in(text) == needle.is_in_a_reading(text)


def test_a_period_takes_ages_dates_and_times():
    now = time.time()
    assert Period.parse("1w2d", None, now) == (now - 9 * 86_400, None)
    day = Period.parse("2026-03-01", "2026-03-01", now)
    assert day == (datetime(2026, 3, 1).timestamp(), datetime(2026, 3, 2).timestamp())
    assert Period.parse(None, "1970-01-02T00:00Z", now).until == 86_400
    for since, until in (("7", None), ("", None), ("2026-13-01", None), ("1d", "2d")):
        with pytest.raises(UsageError, match="--since"):
            Period.parse(since, until, now)
