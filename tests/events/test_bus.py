from contextlib import closing

import trio
from trio.testing import wait_all_tasks_blocked

from actors.base import Views
from events.runtime.bus import Bus
from events.session import NoticeRaised, SessionClosed
from events.turns import LineSubmitted
from store.log import LogWriter


async def test_a_task_hears_only_the_types_that_it_names_and_still_ends_with_the_session(tmp_path):
    with closing(LogWriter(tmp_path / "events.jsonl")) as log:
        bus, heard = Bus([], Views, log), []
        reader, writer = bus.open_port("reader"), bus.open_port("writer")

        async def read():
            async for event in reader.only(LineSubmitted):
                heard.append(event.text)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(bus.run)
            nursery.start_soon(read)
            await wait_all_tasks_blocked()
            await writer.publish(NoticeRaised("alone"))
            assert reader.caught_up
            writer.post(NoticeRaised("in one sync"))
            for event in (LineSubmitted("a"), NoticeRaised("x"), LineSubmitted("b")):
                await writer.publish(event)
            await wait_all_tasks_blocked()
            writer.post(SessionClosed("asked", 0))
    assert heard == ["a", "b"]
