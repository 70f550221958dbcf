"""Reads the terminal, and gives the decoder and the answer gate their time-outs."""

import math
import os
import select
from collections.abc import Awaitable, Callable, Sequence

import trio

from actors.input.answers import AnswerGate, Chosen
from actors.terminal.device import Terminal
from actors.terminal.keys.decoder import Decoder, Stroke
from events.questions import QuestionAsked


async def read_strokes(
    terminal: Terminal,
    gate: AnswerGate,
    open_question: Callable[[], QuestionAsked | None],
    handle: Callable[[Sequence[Stroke | Chosen]], Awaitable[None]],
) -> None:
    """Until the terminal has gone."""
    decoder = Decoder(os.environ.get("TERM", ""))
    data = await _read(terminal, trio.current_time())
    if data:  # Typed during start-up, when the terminal still turned Enter into LF.
        data = data.replace(b"\n", b"\r")
    while data != b"":
        now = trio.current_time()
        decoded = decoder.flush() if data is None else decoder.feed(data)
        strokes = gate.sift(decoded, open_question(), now)
        if data is None and now >= gate.deadline:
            strokes += gate.settle(open_question(), now)
        if strokes:
            await handle(strokes)
        # While the decoder holds input back, there has been no quiet for the gate to count.
        deadline = trio.current_time() + decoder.patience_s
        data = await _read(terminal, gate.deadline if math.isinf(deadline) else deadline)


async def _read(terminal: Terminal, deadline: float) -> bytes | None:
    """None if it was quiet until the deadline."""
    with trio.move_on_at(deadline):
        return await terminal.read()
    # On a busy machine the time-out can overtake bytes that came in time.
    is_waiting = select.select([terminal.keys_fd], [], [], 0)[0]
    return await terminal.read() if is_waiting else None
