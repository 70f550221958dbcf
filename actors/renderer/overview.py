"""How a session's standing looks: at the start, in the footer, and for `/status`."""

from collections.abc import Iterator

from actors.renderer.standing import Standing
from actors.terminal.text import Line, Segment, clip, line_width, wrap
from events.text import one_line
from events.units import counted, format_cost, format_count, format_share

_LABEL_COLUMNS = 9
_VALUE_CHARS = 1000
_NAMED_SKILLS = 4
_MODES = {
    "read-only": "nothing is changed",
    "ask": "edits and commands ask first",
    "workspace-write": "edits here are free, commands ask",
    "sandbox": "edits and confined commands are free",
    "full-access": "nothing asks",
}
_MODE_STYLES = {"ask": "muted", "full-access": "warning"}


def facts_of(standing: Standing) -> dict[str, str]:
    """The facts by their labels. One that is empty, or not known yet, is left out."""
    mode, listed = standing.settings.permission, standing.servers
    servers = (
        f"{name} ({counted(sum(tool.server == name for tool in listed.tools), 'tool')})"
        for name in listed.servers
    )
    more = len(standing.skills[_NAMED_SKILLS:])
    facts = {
        "model": standing.model.label if standing.model else "",
        "folder": standing.folder,
        "branch": standing.branch,
        "mode": f"{mode}: {_MODES[mode]}",
        "sandbox": _sandbox(standing),
        "loaded": ", ".join(standing.instructions),
        "skills": ", ".join(standing.skills[:_NAMED_SKILLS]) + f" and {more} more" * bool(more),
        "servers": ", ".join(servers),
    }
    return {label: one_line(value, _VALUE_CHARS) for label, value in facts.items() if value}


def _sandbox(standing: Standing) -> str:
    if standing.settings.permission != "sandbox":
        return "off"
    if standing.sandbox is None:
        return ""
    return standing.sandbox.kind or "none here, so commands ask"


def fact_lines(label: str, value: str, columns: int) -> list[Line]:
    lead = Segment(f"  {label:{_LABEL_COLUMNS}}", "muted")
    return wrap([Segment(value)], columns - 1, [lead], [Segment(" " * len(lead.text))])


def status_report(standing: Standing, session: str) -> str:
    used = "known after the next request"
    if standing.model and standing.context_tokens:
        tokens, window = map(format_count, (standing.context_tokens, standing.model.window_tokens))
        used = f"{tokens} of {window} tokens ({_share(standing)})"
    facts = {
        "session": f"{session}, {counted(len(standing.prompts), 'turn')}",
        **facts_of(standing),
        "context": used,
        "cost": _cost(standing) or format_cost(None if standing.has_unknown_cost else 0),
    }
    if standing.model:
        facts["model"] = standing.model.describe()
    return "\n".join(f"{label:{_LABEL_COLUMNS}}{value}" for label, value in facts.items())


def footer_line(standing: Standing, columns: int) -> Line:
    """The mode is never what a narrow window cuts off: the model's name gives way."""
    rest = list(_footer_facts(standing))
    hinted = [rest[0], Segment(" (Shift+Tab)", "muted"), *rest[1:]]
    if standing.model is None:
        return hinted
    label, name = (one_line(each, columns) for each in (standing.model.label, standing.model.name))
    for model, facts in ((label, hinted), (label, rest), (name, rest)):
        line = [Segment(f"{model} · ", "muted"), *facts]
        if line_width(line) < columns:
            return line
    cut = clip([Segment(name, "muted")], columns - 4 - line_width(rest))
    return [*cut, Segment(" · ", "muted"), *rest] if cut else rest


def _footer_facts(standing: Standing) -> Iterator[Segment]:
    mode, probed = standing.settings.permission, standing.sandbox
    caveat = ", acting as ask" if mode == "sandbox" and probed and not probed.kind else ""
    yield Segment(f"mode: {mode}{caveat}", _MODE_STYLES.get(mode, "accent"))
    if share := _share(standing):
        yield Segment(f" · context {share}", "muted")
    if cost := _cost(standing):
        yield Segment(f" · {cost}", "muted")


def _share(standing: Standing) -> str:
    if not (standing.model and standing.context_tokens):
        return ""
    return format_share(standing.context_tokens, standing.model.window_tokens)


def _cost(standing: Standing) -> str:
    if not standing.cost_usd:
        return ""
    return format_cost(standing.cost_usd) + " or more" * standing.has_unknown_cost
