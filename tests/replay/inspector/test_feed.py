import gc
import re
from types import FunctionType, ModuleType

from events.requests import RequestPrepared
from events.session import AgentStarted
from events.tools import ToolStarted
from replay.audit.prefix import broken_prefix
from replay.inspector.answers import compare
from replay.inspector.feed import FREELY_COMPARED, Feed
from store.pieces import PieceStore
from store.readable.audit import Audit
from tests.kit.server_steps import Call, Say


def test_each_break_has_the_cause_that_the_audit_gives(user, server):
    user.write("a.txt", "a")
    read = Say(calls=[Call("read_file", {"file_path": "a.txt"})])
    server.script(read, "One.", "Two.", "Three.", "Four.", "Five.")
    user.run(input="one\ntwo\nthree\n/clear\nfour\n/thinking high\nfive\n")
    audit, rows = Audit.of(user.session), Feed(user.session).read().requests[1:]
    breaks = [broken_prefix(audit, row.previous, row.n) for row in rows]
    assert [row.causes for row in rows] == [found.causes if found else () for found in breaks]
    assert () in [row.causes for row in rows] and len({row.causes for row in rows}) > 2


def test_an_earlier_request_keeps_its_pieces_whatever_later_ones_replace(user, server):
    server.script("One.", "Two.", "Three.", "Four.", "Five.")
    user.run(input="one\ntwo\n/clear\nthree\n/thinking high\nfour\nfive\n")
    store, when_latest = PieceStore(), {}
    for request in user.events(RequestPrepared):
        store.add(request)
        when_latest[request.request] = store.numbers(request.request)
    assert len(when_latest) == 5
    assert {number: store.numbers(number) for number in when_latest} == when_latest


def test_a_longer_system_prompt_is_the_cause_though_the_messages_change_too(user, server):
    user.env["TROUPE_EFFICIENCY"] = "full"
    user.run(input="one\ntwo\n")
    user.write("AGENTS.md", "Leave vendor alone.")
    user.run("--resume", user.session.id, input="/drop 2\nthree\n")
    causes = Feed(user.session).read().requests[2].causes
    assert causes == broken_prefix(Audit.of(user.session), 2, 3).causes
    assert "the project's instructions changed" in causes[0]


def test_a_comparison_is_the_audit_s_also_of_lines_that_only_moved(user, server):
    user.env["TROUPE_EFFICIENCY"] = "full"
    user.write_home("harness/mine.yaml", "body: |\n  One.\n  Two.\n  Three.")
    user.run("-p", "one")
    user.write_home("harness/mine.yaml", "body: |\n  Two.\n  Three.\n  One.")
    user.run("--resume", user.session.id, input="two\n" * (FREELY_COMPARED + 3) + "/clear\nend\n")
    feed = Feed(user.session)
    first, *_, last = comparisons = feed.read().comparisons
    lines = first.changes[0].lines
    assert "  - One." in lines and "  + One." in lines
    assert "\n".join([first.changes[0].heading, *lines]) in user.call("audit", "--diff", 1, 2).out
    # The later ones of a file are made by a shorter way.
    assert last.second > FREELY_COMPARED and "/clear" in last.causes[0]
    assert comparisons[-4:] == [compare(feed.requests, c.first, c.second) for c in comparisons[-4:]]


def test_a_queued_prompt_s_second_call_leads_back_to_that_prompt(user, server):
    calls = [Call("read_file", {"file_path": name}) for name in ("a", "b")]
    server.script(Say("One.", delay_s=0.05), Say(calls=calls), "Two.")
    user.run(input="one\n/queue two\n")
    script = "goto end\nrfind tool_finished\n" + "cause\n" * 20
    out = user.run("replay", "--step", input=script, status=2).out
    walked = re.findall(r"> cause\n\d+/\d+ (\w+)", out)
    assert walked[-2:] == ["turn_started", "line_submitted"] and "two" in out.split("> cause")[-2]
    assert [walked.count(name) for name in ("reply_completed", "request_prepared")] == [1, 1]
    assert "tool_finished" not in walked


async def test_a_sub_agent_follows_from_its_own_call_though_the_prompts_end_alike(user, server):
    prompts = ("read a then b", "a then b", "then b", "b", "b", "b")
    server.script(Say(calls=[Call("task", {"prompt": prompt}) for prompt in prompts]))
    async with user.live() as live:
        await live.say("go")
    events = [(event, cause) for _, _, _, event, _, cause in Feed(user.session).read().events]
    pairs = [(each, events[n - 1][0]) for each, n in events if isinstance(each, AgentStarted)]
    assert len(pairs) == 6
    assert all(isinstance(cause, ToolStarted) and cause.call == each.call for each, cause in pairs)


async def test_an_export_never_holds_all_that_was_read(user, server):
    for number in range(24):
        user.write(f"{number}.txt", f"line of file {number}\n" * 300)
        server.script(Say(calls=[Call("read_file", {"file_path": f"{number}.txt"})]), "Read.")
    async with user.live() as live:
        await live.say("/efficiency prompt summary", *["read", "/clear"] * 24)

    def files_held(*roots):
        seen, todo, found = set(), list(roots), set()
        while todo:
            if isinstance(each := todo.pop(), str) and len(each) > 4000:
                found.update(re.findall(r"line of file (\d+)", each))
            elif id(each) not in seen and not isinstance(each, type | FunctionType | ModuleType):
                seen.add(id(each))
                todo += gc.get_referents(each)
        return found

    feed = Feed(user.session)
    held = [files_held(feed, update) for update in feed.in_steps()]
    assert len(set().union(*held)) == 24
    # The first requests are all compared with each other.
    assert max(map(len, held[len(held) // 2 :])) <= 4
