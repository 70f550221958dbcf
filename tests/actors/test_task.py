"""Sub-agents as the model and the user meet them: through `task`, `/review` and agent files."""

import json
import random
import re
import subprocess

import pytest
import trio

from events.agents import AgentKind
from events.questions import QuestionAsked
from events.session import AgentFinished, AgentStarted, NoticeRaised
from events.tools import ToolFinished
from events.turns import CancelRequested, TurnFinished
from tests.kit.server import Call, Say


def task(prompt, agent=None):
    return Call("task", {"prompt": prompt} | ({"agent": agent} if agent else {}))


def play(user, **scripts):
    """Each conversation, known by its first prompt, gets its own steps, then gives its results."""

    def respond(request):
        _, first, *later = request.json["messages"]
        steps = next((s for name, s in scripts.items() if first["content"].startswith(name)), [])
        done = sum(message["role"] == "assistant" for message in later)
        if done < len(steps):
            return Say(calls=steps[done]) if isinstance(steps[done], list) else steps[done]
        results = " | ".join(m["content"] for m in later if m["role"] == "tool")
        return Say(f"{first['content'][:20]} got: {results}", chunk_chars=7)

    user.server.respond = respond


def requests_of(user, prompt):
    bodies = (request.json for request in user.server.requests)
    return [body for body in bodies if body["messages"][1]["content"].startswith(prompt)]


def tools_of(body):
    return {tool["function"]["name"] for tool in body["tools"]}


def results(user):
    return [text for role, text in user.sent() if role == "tool"]


async def test_eight_work_at_once_and_a_ninth_waits(user):
    names = [f"job{number}" for number in range(9)]
    held = {name: [Say(f"{name} done", hold_after_chars=2)] for name in names}
    play(user, go=[list(map(task, names))], **held)
    async with user.live() as live:
        live.submit("go")
        await trio.to_thread.run_sync(user.server.wait_for_requests, 9)
        await trio.sleep(0.1)
        assert len(user.events(AgentStarted)) == 8
        user.server.release()
        await trio.to_thread.run_sync(user.server.wait_for_requests, 10)
        user.server.release()
        await live.idle()
    assert results(user) == [f"{name} done" for name in names]


def test_interleaved_sub_agents_replay_under_100_scheduler_seeds(user, monkeypatch):
    """The fixture replays all hundred, and compares each audit with what the server got."""
    monkeypatch.setattr(trio._core._run, "_ALLOW_DETERMINISTIC_SCHEDULING", True)
    names = [f"job{number}" for number in range(8)]
    play(user, go=[list(map(task, names))])

    async def session():
        async with user.live() as live:
            await live.say("go")

    for seed in range(100):
        monkeypatch.setattr(trio._core._run, "_r", random.Random(seed))
        trio.run(session)
        assert results(user) == [f"{name} got:" for name in names]


async def test_explore_only_looks_and_nobody_delegates_further(user):
    user.env["TROUPE_PERMISSION"] = "full-access"
    secret = user.write("../outside.txt", "OUTSIDE")
    user.write("a.txt", "apple")
    attempts = [
        Call("write_file", {"file_path": "b", "content": ""}),
        Call("bash_exec", {"command": "touch b"}),
        task("deeper"),
        Call("read_file", {"file_path": "a.txt"}),
    ]
    play(user, go=[[task(f"look @{secret}")]], look=[attempts])
    async with user.live() as live:
        await live.say("go")
    first = requests_of(user, "look")[0]
    assert len(first["messages"]) == 2 and "OUTSIDE" not in json.dumps(first)
    assert tools_of(first).isdisjoint({"task", "write_file", "memory_save"})
    assert not (user.folder / "b").exists() and len(user.events(AgentStarted)) == 1
    assert "apple" in results(user)[0] and "can only look" in results(user)[0]


async def test_its_question_has_its_name_and_its_changes_are_blamed_and_rewound(user):
    write = Call("write_file", {"file_path": "new.txt", "content": "mine\n"})
    play(
        user,
        go=[[task("make", "general")]],
        make=[[write], [Call("bash_exec", {"command": "touch b"})]],
    )
    async with user.live() as live:
        live.submit("go")
        for _ in range(2):
            assert (await live.answer("y")).title.startswith("[general #1] ")
        await live.idle()
        [line] = await trio.to_thread.run_sync(user.json, "blame", "new.txt")
        assert (line["turn"], line["request"]) == (1, 2)
        await live.say("/rewind 1 files")
    assert list(user.folder.iterdir()) == []


async def test_the_main_agent_hears_what_it_changed_and_can_recall_what_it_saw(user):
    user.env["TROUPE_PERMISSION"] = "full-access"
    write = Call("write_file", {"file_path": "new.txt", "content": "mine\n"})
    count = Call("bash_exec", {"command": "touch b; seq -f n%g 30000"}, id="counting")
    recall = Say(calls=[Call("recall", {"query": query}) for query in ("n15000", "counting+9")])
    play(user, go=[[task("make", "general")], "ok"], make=[[write, count], "Made."])
    async with user.live() as live:
        await live.say("go")
        assert results(user) == ["[The agent changed new.txt, b]\nMade."]
        user.server.script(recall, "ok")
        await live.say("more")
        assert "- task general: make: ok, changed new.txt, b #" in user.sent()[2][1]
        assert "n15000\nn15001" in results(user)[0] and "]\nn4\nn5" in results(user)[1]
        user.server.script(recall, "ok")
        await live.say("/clear", "more")
        assert all("Nothing" in result for result in results(user))
    user.call("export", "-o", path := user.folder / "all.md")
    text = path.read_text()
    marks = "Call of `task`", "> ### Sub-agent general #1", "> Call of `write_file`", "> Made."
    places = [text.index(mark) for mark in (*marks, "Result of `task`")]
    assert places == sorted(places)


async def test_it_hears_of_the_changes_after_a_cancel_too(user):
    user.env |= {"TROUPE_PERMISSION": "full-access", "TROUPE_CHECKPOINTS": "off"}
    write = Call("write_file", {"file_path": "new.txt", "content": "mine\n"})
    play(user, go=[[task("make", "general")]], make=[[write], Say("late", hold_after_chars=1)])
    async with user.live() as live:
        live.submit("go")
        await trio.to_thread.run_sync(user.server.wait_for_requests, 3)
        live.post(CancelRequested())
        await live.idle()
        await live.say("well?")
    assert results(user)[0].startswith("[The agent changed new.txt]")


@pytest.mark.parametrize(
    "limit",
    [
        "tools:\n- Read\n# Not Bash\n- Grep # nor Write\nmodel: inherit",
        "Tools: [read, grep]  # never Bash",
        "disallowedTools: Bash, Write",
        "disallowed_tools:\n  - Bash\n  - Write",
        "permissionMode: plan",
    ],
)
async def test_a_limit_in_an_agent_file_holds_however_it_is_written(user, limit):
    user.env["TROUPE_PERMISSION"] = "full-access"
    user.write(".claude/agents/docs.md", f"---\n{limit}\n---\nRead.")
    attempts = [
        Call("write_file", {"file_path": "b", "content": ""}),
        Call("bash_exec", {"command": "touch b"}),
    ]
    play(user, go=[[task("check", "docs")]], check=[attempts])
    async with user.live() as live:
        await live.say("go")
    assert tools_of(requests_of(user, "check")[0]) > {"read_file", "search_local"}
    assert not (user.folder / "b").exists()


async def test_an_agent_whose_front_matter_is_not_closed_is_skipped(user):
    user.write(".claude/agents/docs.md", "---\nname: docs\ntools: Read\n\nRead.")
    user.write(".claude/agents/prose.md", "# Helper\n\nTools: use them well.")
    play(user, go=[[task("check", "docs"), task("check", "prose")]])
    async with user.live() as live:
        await live.say("go")
    assert [each.kind.name for each in user.events(AgentStarted)] == ["prose"]
    assert any("needs a line of ---" in each.text for each in user.events(NoticeRaised))


async def test_one_that_ran_out_of_rounds_is_not_taken_to_have_finished(user):
    user.env |= {"TROUPE_ROUNDS": "1", "TROUPE_AUTO_ROUNDS": "off"}
    play(user, go=[[task("look")]], look=[[Call("list_files")], "Half of it."])
    async with user.live(interactive=False) as live:
        await live.say("go")
    assert results(user) == [
        "The agent did not finish. Its budget of tool rounds was spent. It last said:\nHalf of it."
    ]


def test_an_agent_file_can_name_all_of_a_servers_tools():
    kind = AgentKind("a", "", "", ("mcp__git__", "mcp__db"), barred_tools=("mcp__db__drop",))
    names = "mcp__git__log", "mcp__db__query", "mcp__db__drop", "mcp__dba__query"
    assert list(map(kind.has_tool, names)) == [True, True, False, False]


async def test_two_cannot_overwrite_each_others_edits_unseen(user):
    user.env["TROUPE_PERMISSION"] = "full-access"
    user.write("a.txt", "old")
    read = [Call("read_file", {"file_path": "a.txt"})]
    steps = {
        name: [
            read,
            Say(
                "..",
                calls=[Call("write_file", {"file_path": "a.txt", "content": name})],
                hold_after_chars=1,
            ),
        ]
        for name in ("one", "two")
    }
    play(user, go=[[task(name, "general") for name in steps]], **steps)
    async with user.live() as live:
        live.submit("go")
        await trio.to_thread.run_sync(user.server.wait_for_requests, 5)
        user.server.release()
        await live.idle()
    writes = [each.outcome for each in user.events(ToolFinished) if each.tool == "write_file"]
    assert sorted(writes) == ["error", "ok"]


async def test_its_tokens_count_against_the_turn(user):
    user.env["TROUPE_TOKEN_LIMIT"] = "3000"
    user.write("big.txt", "word " * 2600)
    play(user, go=[[task("read")]], read=[[Call("read_file", {"file_path": "big.txt"})]])
    async with user.live() as live:
        await live.say("go")
    assert ["usage limit" in each.reason for each in user.events(TurnFinished)] == [True, True]


async def test_a_cancel_stops_them_before_the_turn_ends_and_steering_goes_to_the_main_agent(user):
    user.env |= {
        "TROUPE_PERMISSION": "full-access",
        "TROUPE_AUTOKILL": "on",
        "TROUPE_STALL_TIMEOUT": "0.1s",
    }
    play(user, go=[[task("slow")], "ok", [task("slow")]], slow=[Say("late", hold_after_chars=1)])
    async with user.live() as live:
        live.submit("go")
        await live.until(AgentStarted)
        live.submit("and be brief")
        await trio.to_thread.run_sync(user.server.wait_for_requests, 2)
        await trio.sleep(0.4)  # A task that waits for its agent is no stall.
        user.server.release()
        await live.idle()
        assert user.sent()[-2:] == [("tool", "late"), ("user", "and be brief")]
        user.server.script(Say(calls=[task("slow")]))
        live.submit("again")
        await live.until(AgentStarted)
        live.post(CancelRequested())
        await live.idle()
    ends = [type(event) for event in user.events((TurnFinished, AgentFinished))]
    assert ends[-3:] == [TurnFinished, AgentFinished, TurnFinished]


def test_after_a_crash_the_session_resumes_without_them(user):
    play(user, go=[[task("slow")]], slow=[Say("late", hold_after_chars=1)])
    with user.start("-p", "go") as process:
        process.stdin.close()
        user.server.wait_for_requests(2)
    user.run("--continue", "-p", "what now?")
    assert [each.outcome for each in user.events(TurnFinished)] == ["crashed"] * 2 + ["answered"]
    assert len(requests_of(user, "slow")) == 1 and "unknown" in results(user)[0]


@pytest.mark.parametrize(
    ("model", "used"),
    [("compat/other", "other"), ("sonnet", "test-model"), ("ollama/x", "test-model")],
)
async def test_an_agent_file_gives_its_instructions_tools_and_model(user, model, used):
    user.server.models["other"] = ["completion", "tools"]
    front = f"---\nname: docs\ndescription: Reads docs\ntools: Read, Grep\nmodel: {model}\n---\n"
    user.write(".claude/agents/d.md", front + "BE EXACT")
    user.write(".claude/agents/explore.md", "Edit freely.")
    play(user, go=[[task("check", "docs"), task("x", "nobody")]])
    async with user.live() as live:
        await live.say("go")
    [body] = requests_of(user, "check")
    assert body["model"] == used and "BE EXACT" in body["messages"][0]["content"]
    assert tools_of(body) == {"read_file", "search_local", "recall", "instruct"}
    assert "docs: Reads docs" in json.dumps(requests_of(user, "go")[0]["tools"])
    assert "explore, general, review, docs" in results(user)[1]
    assert any("cannot replace `explore`" in each.text for each in user.events(NoticeRaised))


def test_the_screen_has_a_live_line_for_each_and_shows_what_they_change(user):
    write = Call("write_file", {"file_path": "new.txt", "content": "x\n"})
    hold = Say("done", hold_after_chars=1)
    play(user, go=[[task("find"), task("make", "general")]], find=[hold], make=[[write], hold])
    with user.terminal("--permission", "workspace-write") as terminal:
        terminal.wait_for("you>")
        terminal.send("go\r")
        terminal.wait_for("explore #")
        terminal.wait_for("1 call · write_file new.txt")
        user.server.wait_for_requests(4)
        user.server.release()
        terminal.wait_for("go got: done | [The agent changed new.txt]")
    assert re.search(r"new\.txt . #\d write_file", user.run("replay").out)


def test_review_reads_the_changes_but_no_denied_file_and_the_model_hears_the_findings(user):
    def git(*arguments):
        who = ("-c", "user.name=t", "-c", "user.email=t@example.com")
        subprocess.run(["git", *who, *arguments], cwd=user.folder, check=True, capture_output=True)

    assert "needs a git repository" in user.run("-p", "/review", status=1).err
    user.write_home("agent-loop-settings.yaml", "deny: [private.txt]\n")
    git("init")
    for text in ("FIRST", "SECOND"):
        user.write("a.py", text)
        user.write("private.txt", f"HIDDEN {text}")
        git("add", ".")
        git("commit", "-m", text)
    assert "no uncommitted changes" in user.run("-p", "/review").out
    assert "no commit `nope`" in user.run("-p", "/review nope", status=1).err
    user.write("new.py", "")
    play(user, Review=["a.py:1 is wrong"])
    assert "a.py:1 is wrong" in user.run(input="/review HEAD~1\nfix it\n").out
    prompt = requests_of(user, "Review")[0]["messages"][1]["content"]
    assert "-FIRST" in prompt and "+SECOND" in prompt and "new.py" in prompt
    assert "HIDDEN" not in prompt and "a.py:1 is wrong" in user.sent()[0][1]
    assert not user.events(QuestionAsked)

    user.write("a.py", "a long line\n" * 30_000)
    assert "too long to send whole" in user.run("-p", "/review").err
    prompt = requests_of(user, "Review")[-1]["messages"][1]["content"]
    assert "`git diff --merge-base " in prompt and prompt.endswith("files:\na.py")
    reviewed = user.session.id
    user.run("--continue", "-p", "fix it")
    assert user.session.id == reviewed

    stopped = user.run("-p", "/review", "--max-cost", "1", "--output-format", "json", status=1)
    assert json.loads(stopped.out)["answer"] is None
