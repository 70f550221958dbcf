import pytest

from actors.turns.reminders import claims_sandbox, writes_call_as_prose
from events.turns import NoteAdded
from tests.kit.server import Fail

CALL = '{"name": "read_file", "arguments": {"file_path": "a"}}'
ANNOUNCED = f"Let me look.\n{CALL}"
CLAIM = "I'm running in a sandboxed environment, so I can't access your local files."


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"```json\n{CALL}\n```",
        f"Let me look. <tool_call>{CALL}</tool_call>",
        '<function_calls><invoke name="read_file"></invoke></function_calls>',
        'I\'ll read it.\n\nread_file(file_path="a")',
    ],
)
def test_a_call_written_as_text_is_noticed(text):
    assert writes_call_as_prose(text, ["read_file"])
    assert not writes_call_as_prose(text, ["list_files"])


@pytest.mark.parametrize(
    "text",
    [
        "",
        f"A call looks like this:\n```json\n{CALL}\n```",
        f"Let me show you an example:\n{CALL}",
        f"```json\n{CALL}\n```\nThat is what the model sends.",
        '```python\nread_file("a")\n```',
        '```\nread_file("a")\n```',
        'I used read_file("a")',
        "read_file(path) opens a file (or fails)",
        f'The bot replied "{CLAIM}" because it had no tools.',
        f"```\n{CLAIM}\n```",
        "A container is a sandbox that cannot access your files.",
        "I am not in a sandbox, but I can't read your file: permission was denied.",
    ],
)
def test_an_answer_that_explains_or_shows_code_is_left_alone(text):
    assert not writes_call_as_prose(text, ["read_file"]) and not claims_sandbox(text)


async def test_each_reminder_comes_once_a_turn_also_for_a_long_reply(user, server):
    long_call = ANNOUNCED.replace('"a"', f'"{"a" * 9000}"')
    server.script(long_call, CLAIM, ANNOUNCED, CLAIM, "done")
    async with user.live() as live:
        await live.say("read a", "again")
    notes = [(note.turn, note.parts[0].source.name) for note in user.events(NoteAdded)]
    assert notes == [(1, "tools-reminder"), (1, "m365-sandbox"), (2, "m365-sandbox")]
    assert "nothing ran" in user.sent(1)[-1][1]


async def test_a_model_without_tools_is_not_reminded(user, server):
    server.script(Fail(400, "test-model does not support tools"), CLAIM)
    async with user.live() as live:
        await live.say("read a")
    assert len(server.requests) == 2 and not user.events(NoteAdded)


def test_stdout_gets_only_the_answer_after_the_reminder(user, server):
    server.script(ANNOUNCED, "done")
    done = user.run("-p", "read a")
    assert done.out == "done\n" and "Reminding" in done.err
