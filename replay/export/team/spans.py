"""A session as OpenTelemetry GenAI spans, in OTLP's JSON encoding.

Each turn is a trace. Ids are hashes of the session's id and of what the span stands for, so every
export gives the same ones.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from hashlib import sha256

import msgspec

from events.units import capped
from replay.audit.report.totals import known_cost_usd
from replay.export.team.activity import Activity, Call, Exchange, ExportedTurn
from replay.export.team.lineage import user_and_host
from replay.export.team.span_content import call_content, chat_content, turn_content
from store.readable.connections import host_of

Json = dict[str, object]

_INTERNAL, _CLIENT = 1, 3
_STATUS_OK, _STATUS_ERROR = 1, 2
_BATCH_BYTES = 1_000_000
"""Well below what collectors accept by default. A single larger span goes alone."""
_PROVIDERS = {"gemini": "gcp.gemini", "mistral": "mistral_ai", "xai": "x_ai"}
"""Where the conventions' name differs from ours."""


def batches(activity: Activity, with_content: bool) -> Iterator[bytes]:
    """Each is the body of one export request."""
    user, host = user_and_host(activity)
    resource = _attributes({"service.name": "troupe", "user.name": user, "host.name": host})

    def body(spans: list[msgspec.Raw]) -> bytes:
        scopes = [{"scope": {"name": "troupe"}, "spans": spans}]
        traces = [{"resource": {"attributes": resource}, "scopeSpans": scopes}]
        return msgspec.json.encode({"resourceSpans": traces})

    batch: list[msgspec.Raw] = []
    size_bytes = 0
    for span in map(msgspec.json.encode, _Spans(activity, with_content)):
        if batch and size_bytes + len(span) > _BATCH_BYTES:
            yield body(batch)
            batch, size_bytes = [], 0
        batch.append(msgspec.Raw(span))
        size_bytes += len(span)
    yield body(batch)


class _Spans:
    def __init__(self, activity: Activity, with_content: bool) -> None:
        self._activity, self._with_content = activity, with_content
        self._usage: dict[str, Counter[str]] = {}
        """The tokens of each turn, with those of its sub-agents."""
        self._last: dict[str, Exchange] = {}
        for exchange in activity.exchanges.values():
            for above in _ancestry(exchange):
                if isinstance(above, ExportedTurn):
                    self._usage.setdefault(_key(above), Counter()).update(_usage(exchange))
            if exchange.turn and exchange.request.prepared.purpose == "turn":
                self._last[_key(exchange.turn)] = exchange

    def __iter__(self) -> Iterator[Json]:
        # A collector may keep a span's first version, so what still runs waits for a later export.
        activity = self._activity
        is_over = not activity.is_open
        yield from (self._turn(each) for each in activity.turns if each.ended or is_over)
        yield from (
            self._chat(each) for each in activity.exchanges.values() if each.ended or is_over
        )
        yield from (self._call(each) for each in activity.calls.values() if each.ended or is_over)
        yield self._head()

    def _turn(self, turn: ExportedTurn) -> Json:
        attributes: Json = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": turn.agent_name,
            "troupe.agent": turn.record.agent,
            "troupe.turn": turn.number,
            **self._usage.get(_key(turn), {}),
        }
        if self._with_content:
            attributes |= turn_content(self._activity, turn, self._last.get(_key(turn)))
        error = "" if turn.outcome == "answered" else turn.outcome
        name = f"invoke_agent {turn.agent_name}"
        return self._span(turn, name, turn.record.time, attributes, error)

    def _chat(self, exchange: Exchange) -> Json:
        request = exchange.request
        prepared, sent, model = request.prepared, request.sent, request.prepared.model
        attributes: Json = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": _PROVIDERS.get(model.provider, model.provider),
            "gen_ai.request.model": model.name,
            "gen_ai.response.finish_reasons": [exchange.finish] if request.usage else None,
            "server.address": host_of(prepared.url),
            "troupe.request": prepared.request,
            "troupe.request.purpose": prepared.purpose,
            "troupe.request.size_bytes": sent and sent.size_bytes,
            "troupe.request.sha256": sent and sent.sha256,
            "troupe.cost_usd": known_cost_usd(request),
            **_usage(exchange),
        }
        if self._with_content:
            attributes |= chat_content(self._activity, exchange)
        error = "" if request.usage else request.outcome.removeprefix("failed: ")
        span = self._span(exchange, f"chat {model.name}", request.record.time, attributes, error)
        return span | {"kind": _CLIENT}

    def _call(self, call: Call) -> Json:
        attributes: Json = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call.asked.name,
            "gen_ai.tool.call.id": call.asked.id,
            "file.path": call.plan and call.plan.path,
            "server.address": call.plan and call.plan.host,
            "troupe.mcp_server": call.mcp_server,
        }
        if self._with_content:
            attributes |= call_content(self._activity, call)
        error = "" if call.outcome == "ok" else call.outcome
        name = f"execute_tool {call.asked.name}"
        return self._span(call, name, call.started or call.record.time, attributes, error)

    def _head(self) -> Json:
        """Its ids follow the head, so a collector keeps every head that it was ever sent."""
        activity = self._activity
        key = f"head {activity.head} {activity.problem}"
        attributes = {
            "troupe.session.head": activity.head,
            "troupe.session.events": activity.events,
            "troupe.session.folder": activity.folder,
            "troupe.session.origin": activity.origin,
            "troupe.session.problem": activity.problem,
        }
        time, error = activity.ended or 0, "incomplete" if activity.problem else ""
        return self._encoded([key], "session_head", (time, time), attributes, error)

    def _span(
        self,
        of: ExportedTurn | Exchange | Call,
        name: str,
        started: float,
        attributes: Json,
        error: str,
    ) -> Json:
        keys = [_key(each) for each in _ancestry(of)]
        return self._encoded(keys, name, (started, of.ended or started), attributes, error)

    def _encoded(
        self,
        keys: list[str],
        name: str,
        times: tuple[float, float],
        attributes: Mapping[str, object],
        error: str,
    ) -> Json:
        """`keys` go from the span itself up to the root of its trace."""
        session = self._activity.id
        ids = [sha256(f"{session} {key}".encode()).hexdigest() for key in keys]
        shared = {"gen_ai.conversation.id": session, "session.id": session, "error.type": error}
        return {
            "traceId": ids[-1][:32],
            "spanId": ids[0][-16:],
            **({"parentSpanId": ids[1][-16:]} if ids[1:] else {}),
            "name": name,
            "kind": _INTERNAL,
            "startTimeUnixNano": str(round(times[0] * 1000) * 1_000_000),
            "endTimeUnixNano": str(round(times[1] * 1000) * 1_000_000),
            "attributes": _attributes({**attributes, **shared}),
            "status": {"code": _STATUS_ERROR if error else _STATUS_OK},
        }


def _ancestry(start: ExportedTurn | Exchange | Call) -> Iterator[ExportedTurn | Exchange | Call]:
    each: ExportedTurn | Exchange | Call | None = start
    while each:
        yield each
        if isinstance(each, ExportedTurn):
            each = each.parent
        else:
            each = each.exchange.turn if isinstance(each, Call) else each.turn


def _key(of: ExportedTurn | Exchange | Call) -> str:
    if isinstance(of, ExportedTurn):
        return f"turn {of.record.seq}"
    if isinstance(of, Call):
        return f"call {of.record.seq} {of.asked.id}"
    return f"request {of.request.record.seq}"


def _usage(exchange: Exchange) -> dict[str, int]:
    if not (usage := exchange.request.usage):
        return {}
    return {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
        "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens,
    }


def _attributes(values: Mapping[str, object]) -> list[Json]:
    known = ((key, value) for key, value in values.items() if value not in (None, ""))
    return [{"key": key, "value": _value(value)} for key, value in known]


def _value(value: object) -> Json:
    match value:
        case int():
            return {"intValue": str(capped(value))}
        case float():
            return {"doubleValue": value}
        case list():
            return {"arrayValue": {"values": [_value(each) for each in value]}}
    return {"stringValue": value}
