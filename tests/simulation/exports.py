"""Whatever happened to a session, its tables and traces account for all that it did."""

import json

from events.requests import RequestSent
from events.sandbox import ConnectionWanted
from events.tools import ToolStarted
from replay.export.team.lineage import Lineage
from replay.export.team.spans import batches
from replay.export.team.tables import TABLES, rows


def check_exports(session, records):
    def logged(kind):
        return [record.event for record in records if isinstance(record.event, kind)]

    [activity] = Lineage().activities([[session]])
    tables = {table: list(rows(table, activity, with_content=True)) for table in TABLES}
    assert [row["sha256"] for row in tables["requests"]] == [e.sha256 for e in logged(RequestSent)]
    ran = [row["call_id"] for row in tables["calls"] if activity.calls[row["call_id"]].started]
    assert sorted(ran) == sorted(each.call for each in logged(ToolStarted))
    reached = {row["destination"] for row in tables["connections"] if row["via"] == "command"}
    assert reached == {each.host for each in logged(ConnectionWanted)}
    spans = [
        span
        for batch in batches(activity, with_content=True)
        for span in json.loads(batch)["resourceSpans"][0]["scopeSpans"][0]["spans"]
    ]
    ids = {span["spanId"] for span in spans}
    assert len(ids) == len(spans), "two spans share an id"
    assert all(span.get("parentSpanId", span["spanId"]) in ids for span in spans), "an orphan"
