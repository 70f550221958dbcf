"""However a server of Chat Completions cuts up, numbers and repeats calls, each runs once."""

import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.llm.wire.chat.stream import ChatParser
from events.tools import ToolStarted
from tests.kit import server_chat
from tests.kit.server import Call, Raw, Say

VALUES = st.text('{}"\\ aé', max_size=5) | st.just({}) | st.just({"a": {}})
ARGUMENTS = st.dictionaries(st.sampled_from("xy"), VALUES, max_size=2)
CALLS = st.lists(st.tuples(st.sampled_from(["f", "grep"]), ARGUMENTS), min_size=1, max_size=4)


def piece(arguments, name=None, **marks):
    return {**marks, "function": {"name": name, "arguments": arguments}}


def body_of(fragments):
    chunks = [{"choices": [{"delta": {"tool_calls": [each]}}]} for each in fragments]
    return b"".join(map(server_chat.frame, chunks)) + b"data: [DONE]\n\n"


def calls_in(fragments):
    parser = ChatParser()
    list(parser.feed(body_of(fragments)))
    return [(call.name, call.arguments) for call in parser.finish().calls]


@st.composite
def streams(draw):
    """Calls, and the fragments that a server with some of the known habits makes of them."""
    calls = draw(CALLS)
    ids = draw(st.sampled_from(["first", "every", "none"]))
    has_ids = ids != "none"
    numbering = draw(st.sampled_from(["own", "zero", "absent", *["rising"] * has_ids]))
    repeats = draw(st.sampled_from(["", "same index", "new index"])) if has_ids else ""
    style = draw(st.sampled_from(["pieces", *["snapshots", "placeholder"] * has_ids]))
    is_always_named = ids == "every" and draw(st.booleans())
    counter = itertools.count(10)

    def fragments_of(number, index):
        name, text = calls[number][0], json.dumps(calls[number][1])
        ends = sorted({len(text), *draw(st.sets(st.integers(1, len(text)), max_size=4))})
        parts = [text[start:end] for start, end in itertools.pairwise([0, *ends])]
        if style == "snapshots":
            parts = [text[:end] for end in ends]
        parts = ["{}"] * (style == "placeholder") + [""] * draw(st.booleans()) + parts
        for position, part in enumerate(parts):
            indexes = {"own": index, "zero": 0, "absent": None, "rising": next(counter)}
            has_id = ids == "every" or (has_ids and not position)
            yield piece(
                part,
                name if is_always_named or not position else None,
                index=indexes[numbering],
                id=f"id{number}" if has_id else None,
            )

    runs = [list(fragments_of(number, number)) for number in range(len(calls))]
    fragments = []
    if ids == "every" or numbering == "own":  # Only then can fragments of two calls be told apart.
        turns = draw(st.permutations([n for n, run in enumerate(runs) for _ in run[1:]]))
        if draw(st.booleans()):
            fragments = [run.pop(0) for run in runs] + [runs[n].pop(0) for n in turns]
    fragments += itertools.chain(*runs)
    for number in draw(st.lists(st.integers(0, len(calls) - 1), max_size=2)) if repeats else ():
        fragments += fragments_of(number, number if repeats == "same index" else next(counter))
    return calls, fragments


@settings(deadline=None, database=None, max_examples=300)
@given(streams())
def test_each_call_comes_out_once(stream):
    calls, fragments = stream
    assert [(name, json.loads(text)) for name, text in calls_in(fragments)] == calls


@pytest.mark.parametrize(
    ("fragments", "calls"),
    [
        pytest.param(
            [piece('{"x":1}', "f", index=0, id="a"), piece('{"x":2}', "f", index=1, id="a")],
            [("f", '{"x":1}'), ("f", '{"x":2}')],
            id="one id for two calls",
        ),
        pytest.param(
            [piece("", "f", index=0, id="a"), piece('{"x":1}', index=0, id="b")],
            [("f", '{"x":1}')],
            id="a new id on each fragment",
        ),
        pytest.param(
            [piece("", "read_", index=0, id="a"), piece("{}", "file", index=0)],
            [("read_file", "{}")],
            id="a name in pieces",
        ),
        pytest.param(
            [piece('{"x":1}', "f", index=0, id="a"), piece('{"x":2}', index=0)],
            [("f", '{"x":1}{"x":2}')],
            id="two readings are left for the model to mend",
        ),
    ],
)
def test_rarer_habits(fragments, calls):
    assert calls_in(fragments) == calls


@pytest.mark.parametrize("provider", ["compat", "anthropic", "openai", "ollama"])
async def test_a_call_that_is_sent_twice_runs_once(user, server, provider):
    user.env["TROUPE_MODEL"] = f"{provider}/test-model"
    twice, other = Call("list_files", {"path": "."}, "a"), Call("list_files", {"path": "."}, "b")
    server.script(Say(calls=[twice, twice, other]), Raw(b"", 402))
    async with user.live() as live:
        await live.say("look")
    assert sorted(started.call for started in live.events(ToolStarted)) == ["a", "b"]
