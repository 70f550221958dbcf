"""The debugger, by script and by keys."""

from events.turns import TurnStarted
from replay.debugger.changes import changes_at, own_state
from replay.debugger.timeline import Timeline
from replay.debugger.values import outline
from tests.kit.server import Say


async def record(user, server, answer="First answer."):
    server.script(Say(answer, chunk_chars=4), "Second answer.")
    async with user.live() as live:
        await live.say("one", "two")


async def test_a_script_moves_both_ways_and_shows_causes_and_state(user, server):
    await record(user, server)
    script = "turn 2\ncause\nnext request\nback turn\nrfind FIRST ANSWER\nstate conv\nstate harness"
    pages = user.run("replay", "--step", input=script).out.split("\n> ")[1:]
    turn, cause, request, turn_again, found, state, harness = (p.partition("\n")[2] for p in pages)
    assert "text: two" in turn and "line_submitted (input)" in turn
    assert "turn.number: 1 -> 2" in turn and "  conversation\n    turns[1]: added" in turn
    assert "it is an observation" in cause and "turn_started (turns)" in cause
    assert "request_prepared by llm · turn 2" in request
    assert turn_again == turn
    assert "reply_completed" in found
    assert "First answer." in state and "'two'" not in state
    assert "[tools]: <tools>" in harness and "body" not in harness


async def test_state_shows_a_field_that_still_has_its_first_value(user, server):
    await record(user, server)
    page = user.run("replay", "--step", input="turn 2\nstate conv").out.rpartition("\n> ")[2]
    assert "outcome: 'answered'" in page and "outcome: None" in page


async def test_a_bad_command_ends_a_script_and_names_its_line(user, server):
    await record(user, server)
    done = user.run("replay", "--step", input="next\nturn 9\nnext\n", status=2)
    assert "Line 2: This session has no turn 9." in done.err


async def test_state_reached_by_going_back_is_the_state_reached_going_forward(user, server):
    await record(user, server)
    once = list(user.session.reader().records())
    records = [r._replace(seq=seq) for seq, r in enumerate(once * 20, 1)]

    def states(timeline, seq):
        return [list(outline(own_state(actor))) for actor in timeline.after(seq).values()]

    travelled = Timeline(records)
    for seq in (len(records), len(records) - 1, 501, 500, 499, 3):
        assert states(travelled, seq) == states(Timeline(records), seq)


async def test_keys_move_search_and_watch_an_actor(user, server):
    await record(user, server, "Inert \x1b]0;owned\x07 text.")
    with user.terminal("replay", "--step") as terminal:
        terminal.wait_for("log_started by bus")
        for keys, wanted in [
            ("\x1b[D", "There is no event 0"),
            ("nn", "turn_started by turns · turn 2"),
            ("c", "line_submitted by input"),
            ("\x1b[H/zzqq\r", "There is no later event"),
            ("/Inert \\x1b]0;owned\r", " by llm · turn 1"),
            ("sturns\r", "State of turns"),
            ("?", "goto SEQ"),
        ]:
            terminal.send(keys)
            terminal.wait_for(wanted)
        terminal.send("q")
        assert terminal.wait_exit() == 0
        assert "q quit" not in terminal.text() and terminal.screen.title != "owned"


async def test_an_event_that_prepares_no_request_changes_no_piece(user, server):
    async with user.live() as live:
        await live.say(*(f"a prompt that begins as all the others do: {n}" for n in range(4)))
    records = list(user.session.reader().records())
    last = next(record for record in reversed(records) if isinstance(record.event, TurnStarted))
    changes = [line for lines in changes_at(Timeline(records), last).values() for line in lines]
    assert changes and not [line for line in changes if line.startswith("pieces")]
