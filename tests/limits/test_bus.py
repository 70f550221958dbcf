from contextlib import closing

import trio

from actors.base import Views
from events.runtime import bus as bus_module
from events.runtime.bus import Bus
from events.turns import LineSubmitted
from store.log import LogWriter


async def test_large_records_do_not_pile_up_and_a_late_reader_gets_them_all(tmp_path, monkeypatch):
    monkeypatch.setattr(bus_module, "HELD_BYTES", 35_000)
    events = [LineSubmitted(letter * 10_000) for letter in "abcdefghij"]
    with closing(LogWriter(tmp_path / "events.jsonl")) as log:
        bus = Bus([], Views, log)
        port = bus.open_port("late")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(bus.run)
            for event in events:
                await port.publish(event)
            nursery.cancel_scope.cancel()
        assert len(await bus.read(0)) <= 3
        received = [(await port.receive()).event for _ in events]
    assert received == events
    assert sum(got is posted for got, posted in zip(received, events, strict=True)) <= 3
