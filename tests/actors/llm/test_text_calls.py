import json

import pytest

from actors.llm.text_calls import with_text_as_calls
from actors.llm.wire.base import Block, Reply
from events.tools import ToolFinished, ToolStarted

CALL = '{"name": "read_file", "arguments": {"file_path": "a"}}'


def calls_of(reply):
    calls = with_text_as_calls(reply, ["read_file"]).calls
    return [(call.name, json.loads(call.arguments)) for call in calls]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (f" {CALL}\n", 1),
        (f"```json\n{CALL}\n```", 1),
        (f"<tool_call>[{CALL}, {CALL}]</tool_call>", 2),
        (f"<tool_call>\n{CALL}\n</tool_call>\n<tool_call>{CALL}", 2),
        ('{"tool": "read_file", "parameters": "{\\"file_path\\": \\"a\\"}"}', 1),
        ("read_file(file_path='a')", 1),
    ],
)
def test_a_reply_that_is_only_calls_counts_as_them(text, count):
    assert calls_of(Reply(text)) == [("read_file", {"file_path": "a"})] * count


@pytest.mark.parametrize(
    "reply",
    [
        Reply(f"Let me look. {CALL}"),
        Reply(f"{CALL}\nThat is the format."),
        Reply(f"```json\n{CALL}\n```\nor\n```json\n{CALL}\n```"),
        Reply(f"[{CALL}, {CALL.replace('read_file', 'other')}]"),
        Reply('{"name": "read_file", "description": "Reads.", "parameters": {"type": "object"}}'),
        Reply('{"name": "read_file"}'),
        Reply('{"name": "read_file", "arguments": ["a"]}'),
        Reply('read_file("a")'),
        Reply("read_file(file_path=open('a'))"),
        Reply('```\nread_file(file_path="a")\n```'),
        Reply("[" * 100_000),
        Reply(CALL, finish="length"),
        Reply(CALL, blocks=(Block("text", CALL, native='"signed"'),)),
    ],
)
def test_anything_in_doubt_stays_text(reply):
    assert with_text_as_calls(reply, ["read_file"]) is reply


def test_it_runs_and_goes_back_to_the_model_as_a_real_call(user, server):
    user.write("a", "the contents")
    server.script(CALL, "done")
    assert user.run("-p", "read a").out == "done\n"
    *_, said, result = server.requests[1].json["messages"]
    assert not said.get("content") and said["tool_calls"][0]["id"] == result["tool_call_id"]
    assert "the contents" in result["content"]


async def test_it_needs_permission_like_any_call(user, server):
    server.script('write_file(file_path="b", content="x")', "done")
    async with user.live(interactive=False) as live:
        await live.say("write b")
    assert [finished.outcome for finished in user.events(ToolFinished)] == ["denied"]
    assert not (user.folder / "b").exists()


async def test_it_stays_text_once_the_budget_is_spent(user, server):
    user.env |= {"TROUPE_ROUNDS": "1", "TROUPE_AUTO_ROUNDS": "off"}
    user.write("a", "the contents")
    server.script(CALL, CALL)
    async with user.live(interactive=False) as live:
        await live.say("read a")
    assert len(user.events(ToolStarted)) == len(user.events(ToolFinished)) == 1
