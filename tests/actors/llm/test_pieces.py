import json

import pytest

from actors.llm.pieces import RequestBuilder
from actors.llm.wire import WIRES, wire_for
from actors.llm.wire.base import Parameters
from events.content import Message, Source, text_part
from events.model import Model
from store.pieces import Joiner


@pytest.mark.parametrize("protocol", WIRES)
def test_a_message_with_only_empty_text_is_still_an_item(protocol):
    empty = (text_part("", Source("typed")),)
    messages = [Message(role, empty) for role in ("user", "assistant", "user")]
    parameters = Parameters(Model("test", "m", protocol, "", 1000), ())
    body = Joiner(lambda blob: b"").join(RequestBuilder().build(parameters, messages))
    assert len(json.loads(body)[wire_for(protocol).messages_key]) == 3
