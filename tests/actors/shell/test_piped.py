"""`!` and `!!` without a terminal."""

import trio

from events.shell import ShellReturned
from events.stalls import WorkFinished
from events.tools import ToolActive
from events.turns import CancelRequested, PromptResolved, TurnStarted
from tests.kit.processes import is_running, wait_until_gone


def test_one_mark_makes_a_turn_and_two_tell_nothing(user, server):
    user.env |= {"MY_TOKEN": "hunter2-hunter2", "OPENAI_API_KEY": "sk-0123456789"}
    server.script("Seen.")
    lines = (
        "!! echo pri''vate\n!\n! cat; echo $MY_TOKEN @missing key=${OPENAI_API_KEY-none}; exit 3\n"
    )
    done = user.run(input=lines, status=1)
    shown = "[masked:MY_TOKEN] @missing key=none"
    assert done.out == f"private\n{shown}\nSeen.\n"
    assert "Usage: ! COMMAND" in done.err and "failed, exit 3" in done.err
    [(_, sent)] = user.sent()
    assert sent.endswith(f"\n{shown}\n[Exit code 3.]") and "vate" not in sent
    assert [event.private for event in user.events(ShellReturned)] == [True, False]
    assert b"hunter2" not in user.session.log.read_bytes()


async def test_the_output_is_cut_to_a_quarter_of_the_window(user, server):
    server.window_tokens = 8000
    server.script("Seen.")
    async with user.live() as live:
        await live.say("! seq 100000")
    output = user.events(PromptResolved)[0].parts[-1]
    assert output.source.kind == "shell" and 7000 < output.content.size_bytes <= 8000
    assert user.sent()[0][1].endswith("99999\n100000")
    assert user.events(ShellReturned)[0].content.size_bytes > 500_000


async def test_a_cancel_ends_the_group_and_keeps_the_output(user):
    async with user.live() as live:
        live.submit("! sleep 90 & echo $$ $!; wait")
        pids = (await live.until(ToolActive)).last_line
        live.post(CancelRequested())
        await live.until(WorkFinished)
        returned = await live.until(ShellReturned, outcome="interrupted")
    assert returned.content.text == pids and not any(map(is_running, pids.split()))
    assert not user.events(TurnStarted)


async def test_a_stalled_command_is_killed_and_the_model_is_told(user, server):
    user.env |= {"TROUPE_AUTOKILL": "on", "TROUPE_STALL_TIMEOUT": "500ms"}
    server.script("Seen.")
    async with user.live() as live:
        await live.say("! echo $$; sleep 90")
    assert not is_running(user.events(ShellReturned)[0].content.text.split()[0])
    assert '"error": "stalled"' in user.sent()[0][1]


async def test_a_command_that_cannot_start_is_explained(user):
    async with user.live() as live:
        assert "NUL" in await live.command("! echo \0")
        await trio.Path(user.folder).rmdir()
        assert "could not start" in await live.command("! true")
        await trio.Path(user.folder).mkdir()
        user.env["SHELL"] = "/no/such/shell"
        assert "Check $SHELL" in await live.command("! true")


def test_a_command_dies_with_troupe_even_in_its_first_instant(user):
    for _ in range(5):
        user.run(input="!! echo $$ >> pids; kill -9 $PPID; exec sleep 25\n", status=-9)
    wait_until_gone((user.folder / "pids").read_text().split(), timeout_s=15)
