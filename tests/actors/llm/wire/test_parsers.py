import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.llm.wire import wire_for
from actors.llm.wire.base import Delta, ModelError
from actors.llm.wire.framing import EVENT_LIMIT_BYTES, SseSplitter
from events.content import ToolCall

DONE = b"data: [DONE]\n\n"
SSE_PARTS = [b"data: {}\n\n", b"data: {} ", b"event: x\n", b": hi", b"\n", b"\r", DONE]


def event(finish=None, **delta):
    return b"data: %b\n\n" % json.dumps(
        {"choices": [{"delta": delta, "finish_reason": finish}]}
    ).encode("ascii")


def fragment(name=None, arguments=None, **keys):
    return event(tool_calls=[{**keys, "function": {"name": name, "arguments": arguments}}])


def parse(*chunks, protocol="chat"):
    parser = wire_for(protocol).parser()
    deltas = [delta for chunk in chunks for delta in parser.feed(chunk)]
    return deltas, parser.finish()


def failure_of(*chunks, protocol="chat"):
    with pytest.raises(ModelError) as caught:
        parse(*chunks, protocol=protocol)
    return caught.value.failure


@settings(deadline=None, database=None, max_examples=50)
@given(size=st.integers(1, 40), newline=st.sampled_from([b"\n", b"\r\n", b"\r"]))
def test_any_split_and_line_ending_gives_the_same_reply(size, newline):
    first = 'event: x\ndata: {"choices":\ndata:[{"delta":{"content":"é\u2028😀"}}]}\n\n'.encode()
    body = (b": hi\n\n" + first + event(content="!") + DONE).replace(b"\n", newline)
    deltas, reply = parse(*(body[at : at + size] for at in range(0, len(body), size)))
    assert deltas == [Delta("é\u2028😀"), Delta("!")]
    assert reply.text == "é\u2028😀!"


@settings(deadline=None, database=None)
@given(st.lists(st.sampled_from(SSE_PARTS)).map(b"".join), st.integers(2, 80))
def test_whole_events_are_framed_as_they_are_byte_by_byte(body, size):
    def payloads(size):
        splitter, reads = SseSplitter(), (body[at : at + size] for at in range(0, len(body), size))
        return [*(each for data in reads for each in splitter.feed(data)), *splitter.finish()]

    assert payloads(size) == payloads(1)


def test_a_split_surrogate_pair_is_joined_and_a_lone_one_is_replaced():
    call = fragment("f", '{"a":"\ud83d"}', id="a")
    deltas, reply = parse(event(content="a\ud83d"), event(content="\ude00\udc00"), call, DONE)
    assert "".join(delta.text for delta in deltas) == reply.text == "a😀\ufffd"
    assert reply.calls[0].arguments == '{"a":"\ufffd"}'


def test_broken_utf8_is_replaced():
    line = b'{"message":{"content":"a\xff"},"done":true}'
    assert parse(line, protocol="ollama")[1].text == "a\ufffd"


@pytest.mark.parametrize(
    ("fragments", "ids"),
    [
        pytest.param(
            [
                fragment("f", '{"x"', index=0, id="a"),
                fragment("g", "", index=1, id="b"),
                fragment(None, ":1}", index=0),
            ],
            "ab",
            id="interleaved",
        ),
        pytest.param(
            [fragment("f", '{"x"', id="a"), fragment(None, ":1}"), fragment("g", id="b")],
            "ab",
            id="no index",
        ),
        pytest.param(
            [fragment("f", '{"x":1}', index=0, id="a"), fragment("g", {}, index=0, id="b")],
            "ab",
            id="index repeated",
        ),
        pytest.param(
            [fragment("f", '{"x":1}', index=0), fragment("g", "{}", index=0)],
            ["", ""],
            id="index repeated without ids",
        ),
        pytest.param(
            [
                fragment(None, '{"x"', index=0),
                fragment("f", ":", index=0, id="a"),
                fragment("f", "1}", index=0, id="a"),
                fragment("g", index=1, id="b"),
            ],
            "ab",
            id="name and id late, then repeated",
        ),
    ],
)
def test_call_fragments_are_joined_however_a_server_marks_them(fragments, ids):
    _, reply = parse(*fragments, event("tool_calls"), DONE)
    assert reply.calls == (ToolCall(ids[0], "f", '{"x":1}'), ToolCall(ids[1], "g", "{}"))
    assert reply.finish == "stop"


def test_content_may_be_a_list_of_parts():
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    parts = [thought, {"type": "reference", "ids": [1]}, {"type": "text", "text": "Hi"}]
    _, reply = parse(event(content=parts), event("STOP", content="!"))
    assert (reply.text, reply.reasoning, reply.finish) == ("Hi!", "Hm.", "stop")


def test_a_closing_copy_of_the_whole_message_adds_nothing():
    call = {"function": {"name": "f", "arguments": "{}"}}
    whole = {"choices": [{"message": {"content": "hi", "tool_calls": [call]}}]}
    closing = b"data: %b\n\n" % json.dumps(whole).encode()
    _, reply = parse(event(content="hi", tool_calls=[call]), closing, DONE)
    assert (reply.text, len(reply.calls)) == ("hi", 1)


def test_keep_alives_and_empty_events_show_no_progress():
    assert parse(b": ping\n\n", event(content=""), b'data: {"type":"ping"}\n\n', DONE)[0] == []


def test_a_finish_reason_or_a_whole_completion_is_enough():
    assert parse(event("stop", content="hi"))[1].text == "hi"
    whole = {"choices": [{"message": {"content": "hi"}, "finish_reason": "stop"}]}
    assert parse(json.dumps(whole, indent=2).encode())[1].text == "hi"


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        (b"", "transient", "closed before"),
        (event(content="a"), "transient", "closed before"),
        (event(content="a") + b'data: {"cho', "transient", "cut-off"),
        (b'{\n "error": {"message": "busy", "code": 503}\n}', "transient", "busy"),
        (event(content="a") + b"data: {oops}\n\n", "rejected", "{oops}"),
        (event(tool_calls="yes"), "rejected", "tool_calls"),
        (b"<html>Welcome</html>", "rejected", "--base-url"),
        (b"data: " + b'{"error":' * 5000, "transient", "broken"),
        (fragment(None, "{}") + DONE, "transient", "without naming"),
    ],
    ids=lambda value: repr(value)[-20:],
)
def test_a_broken_stream_fails_with_its_cause(body, kind, words):
    failure = failure_of(body)
    assert failure.kind == kind
    assert words in failure.message


@pytest.mark.parametrize(
    ("protocol", "end"), [("chat", b""), ("chat", b"\n"), ("ollama", b"")], ids=repr
)
def test_an_event_over_the_limit_is_refused(protocol, end):
    chunks = [b"x" * 2**16 + end] * (EVENT_LIMIT_BYTES // 2**16 + 1)
    assert "16 MB" in failure_of(*chunks, protocol=protocol).message
