"""Real MLflow and ClickHouse, from the virtualenv that `make test-engines` installs."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from replay.export.team.tables import TABLES
from tests.kit.team import MEASURES, three_homes, work
from tests.live.servers import free_port, serving

PROGRAMS = Path(os.environ.get("TROUPE_TEST_ENGINES", ""), "bin")
pytestmark = pytest.mark.skipif(not PROGRAMS.is_absolute(), reason="run `make test-engines`")

TOOLS = ("http_request", "read_file", "task", "write_file")
ASK_CLICKHOUSE = """
import chdb, json, sys
print(json.dumps([json.loads(chdb.query(q, "JSONCompact").bytes())["data"] for q in sys.argv[1:]]))
"""
ASK_MLFLOW = """
import json, mlflow, sys
mlflow.set_tracking_uri(sys.argv[1])
print(json.dumps([
    {
        "usage": trace.info.token_usage,
        "session": trace.info.trace_metadata.get("mlflow.trace.session"),
        "spans": [
            {"name": span.name, "type": span.span_type, **span.attributes}
            for span in trace.data.spans
        ],
    }
    for trace in mlflow.search_traces(locations=["0"], return_type="list")
]))
"""


def environment(folder):
    return {
        "PATH": f"{PROGRAMS}:{os.defpath}",
        "HOME": str(folder),
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }


def ask(script, folder, *arguments):
    command = [PROGRAMS / "python", "-c", script, *arguments]
    done = subprocess.run(command, env=environment(folder), cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout.splitlines()[-1])


async def test_clickhouse_totals_three_homes_as_their_audits_do(tmp_path, server):
    audited = await three_homes(tmp_path, server)
    sums = ", ".join(f"sum({name})" for name in MEASURES)
    totals, *tables = ask(
        ASK_CLICKHOUSE,
        tmp_path,
        f"SELECT count(), {sums} FROM file('tables/requests/*/*.parquet') WHERE day > '2000-01-01'",
        *(f"SELECT uniq(user) FROM file('tables/{table}/*/*.parquet')" for table in TABLES),
    )
    assert tuple(map(float, totals[0])) == audited
    assert [int(rows[0][0]) for rows in tables] == [3] * len(TABLES)


async def test_mlflow_shows_agents_chats_and_tools_with_their_tokens(user, tmp_path):
    session = await work(user)
    user.env["OTEL_EXPORTER_OTLP_HEADERS"] = "x-mlflow-experiment-id=0"
    port = free_port()
    command = [PROGRAMS / "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += "--workers", "1", "--backend-store-uri", f"sqlite:///{tmp_path}/mlflow.db"
    with serving(command, environment(tmp_path), tmp_path, port, "/health") as url:
        for _ in range(2):
            user.run("export", "--format", "otlp", "--with-content", "--to", url)
        head, turn = sorted(ask(ASK_MLFLOW, tmp_path, url), key=lambda each: len(each["spans"]))
    user.call("verify", "--head", head["spans"][0]["troupe.session.head"])

    def tokens(usage):
        return usage and (usage["input_tokens"], usage["output_tokens"])

    shown = [
        (span["type"], span["name"], tokens(span.get("mlflow.chat.tokenUsage")))
        for span in turn["spans"]
    ]
    assert sorted(shown, key=str) == [
        ("AGENT", "invoke_agent general", (500, 5)),
        ("AGENT", "invoke_agent troupe", (1500, 15)),
        *(("CHAT_MODEL", "chat test-model", (100 * n, n)) for n in range(1, 6)),
        ("CHAT_MODEL", "chat test-model", None),
        *(("TOOL", f"execute_tool {name}", None) for name in TOOLS),
    ]
    assert (turn["session"], tokens(turn["usage"])) == (session.id, (1500, 15))
