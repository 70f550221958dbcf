"""Holds each answer against the run's schema.

The verdict is an observation, so a replay does not depend on the version of jsonschema.
"""

from functools import partial

import trio

from actors.base import Actor, Host
from actors.world.tasks import open_tasks
from events.requests import ReplyCompleted
from events.runs import AnswerChecked, AnswerCheckWanted
from events.runtime.bus import Port
from store.blobs import Blobs, text_of_reply


class Validator(Actor):
    name = "validator"

    async def run(self, port: Port, host: Host) -> None:
        async def check(reply: ReplyCompleted) -> None:
            work = partial(_verdict, reply, host.launch.terms.answer_schema, host.session.blobs)
            port.post(await trio.to_thread.run_sync(work, abandon_on_cancel=True))

        latest = None
        async with open_tasks() as tasks:
            async for event in port.only(ReplyCompleted, AnswerCheckWanted):
                if isinstance(event, ReplyCompleted):
                    latest = event
                elif isinstance(event, AnswerCheckWanted) and latest:
                    tasks.start("check", partial(check, latest))


def _verdict(reply: ReplyCompleted, schema: str, blobs: Blobs) -> AnswerChecked:
    from actors.validator.schema import Misfit, fitting_json

    try:
        return AnswerChecked(reply.request, json=fitting_json(text_of_reply(blobs, reply), schema))
    except Misfit as misfit:
        return AnswerChecked(reply.request, str(misfit))
