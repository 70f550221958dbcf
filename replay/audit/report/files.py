"""Each file whose content was sent, in whole or in part: where to, and when first."""

import re
from collections.abc import Iterator
from posixpath import dirname, join, normpath

import msgspec

from events.requests import Span
from replay.audit.period import ALWAYS, Period
from replay.audit.report.carried import Carried, each_carried
from replay.audit.report.coverage import Coverage, Sessions
from store.readable.audit import AuditedRequest

UNTRACED = (
    "The output of commands, hooks and MCP servers is not traced to files.\n"
    "Nor is pasted text, memory, the diff that /review sends, or what a model repeated."
)
_UNNAMED = "(a file that the log does not name)"
_READERS = ("read_file", "sql_query")
_MATCH = re.compile(r"^(.+?)(?::\d+:|-\d+-) ", re.MULTILINE)


class SentFile(msgspec.Struct):
    path: str
    destination: str
    first_time: float
    session: str
    """The session that sent it first. `request` is of that session."""
    request: int
    ways: list[str] = []
    """How it got into requests: a tool's name, `attached`, `instructions`, `skill` or `harness`."""


class FilesReport(msgspec.Struct):
    coverage: Coverage
    files: list[SentFile]


def find_files(sessions: Sessions, period: Period = ALWAYS) -> FilesReport:
    coverage, files = Coverage(period), dict[tuple[str, str], SentFile]()
    for carried in each_carried(sessions, coverage):
        for request, destination, span in carried.spans():
            for name, way in _files_in(span, request, carried):
                path = _whole(name, way, carried.reading.folder)
                place = request.record.time, carried.reading.session.id, request.prepared.request
                file = files.setdefault((path, destination), SentFile(path, destination, *place))
                if request.record.time < file.first_time:
                    file.first_time, file.session, file.request = place
                file.ways = sorted({*file.ways, way})
    return FilesReport(coverage, [files[key] for key in sorted(files)])


def _whole(name: str, way: str, folder: str) -> str:
    if name.startswith(("~/", "(")):
        return name
    if way == "instructions" and not name.startswith("/"):
        return f"{name} ({folder})"  # It starts at the repository's root, which is not logged.
    return normpath(join(folder, name))


def _files_in(span: Span, request: AuditedRequest, carried: Carried) -> Iterator[tuple[str, str]]:
    assert span.source
    kind, name = span.source.kind, span.source.name
    if kind == "file":
        yield name, "attached"
    elif kind == "project instructions":
        yield name, "instructions"
    elif kind == "skill":
        yield carried.skills.get(name, f"(the skill {name})"), "skill"
    elif kind == "harness" and name in request.origins.overrides:
        yield request.origins.overrides[name], "harness"
    elif kind == "tool result":
        yield from ((path, name) for path in _read_by(name, span, carried))


def _read_by(tool: str, span: Span, carried: Carried) -> Iterator[str]:
    results = carried.results_in(span)
    if tool == "search_local":
        yield from dict.fromkeys(_MATCH.findall(carried.text_of(span)))
    elif tool == "load_skill":
        text = carried.text_of(span)
        paths = carried.skills.values()  # The result's preface names the skill's folder.
        yield from (p for p in paths if re.search(re.escape(dirname(p)) + r"(?![\w/-])", text))
    elif tool in _READERS:
        yield from (path for path, is_ok in results if is_ok and path)
        if not results:
            yield _UNNAMED
    elif tool == "edit_file" and "\n" in carried.text_of(span).strip():
        # An edit that misses is answered with a sentence, and then with lines of the file.
        yield from (path or _UNNAMED for path, is_ok in results if not is_ok)
