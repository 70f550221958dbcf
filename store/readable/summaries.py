"""What a request for a summary leaves out. It retells messages, so its event lists nothing."""

from collections.abc import Iterator, Mapping, Sequence

from events.requests import Piece
from events.units import counted

_RETOLD_CALL = "\n[call] "


def left_out_of_summary(
    pieces: Sequence[Piece], agent: int, calls: Mapping[tuple[int, int], int]
) -> Iterator[str]:
    """`calls` counts the tool calls of each agent and turn."""
    spans = [(span.source, span.text) for piece in pieces for span in piece.spans if span.source]
    turns = {source.turn for source, _ in spans if source.turn}
    retold = sum(text.count(_RETOLD_CALL) for source, text in spans if source.kind == "model")
    if (missing := sum(calls.get((agent, turn), 0) for turn in turns) - retold) > 0:
        yield f"{counted(missing, 'tool call')} of the turns that it retells, with the results"
    yield "as in any summary: messages outside its range, reasoning, media, long arguments' ends"
