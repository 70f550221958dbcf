"""Assembles tool calls from the fragments of a Chat Completions stream.

Servers omit the index, repeat it, or change it in mid-call; they send the id and the name once,
late or every time; and some send a whole call twice. No fragment shows which of these is going on.
So fragments are only sorted into runs as they arrive, and the runs are read once the reply is over.
"""

import json
from collections.abc import Iterator, Sequence

from msgspec import Struct, field

from actors.llm.wire.bodies import is_json_object
from actors.llm.wire.parsing import CallDraft, arguments_text


class Function(Struct, frozen=True):
    name: str | None = None
    arguments: object = None


class CallFragment(Struct):
    index: int | str | None = None
    id: str | int | None = None
    function: Function | None = None
    extra_content: object = None
    """Gemini's signature, which must go back on its call."""


class _Run(Struct):
    """Fragments that surely belong together."""

    follows: "_Run | None"
    """The run that this one continues, should it never get a name."""
    id: str = ""
    name: str = ""
    times_named: int = 0
    pieces: list[str] = field(default_factory=list)
    native: str = ""

    def absorb(self, later: "_Run") -> None:
        self.name, self.native = self.name or later.name, self.native or later.native
        self.times_named += later.times_named
        self.pieces += later.pieces


class CallAssembler:
    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self._latest: dict[int | str | None, _Run] = {}
        """By index. None holds the latest of all."""
        self._by_id: dict[tuple[int | str | None, str], _Run] = {}

    def add(self, fragment: CallFragment) -> int:
        """Gives the length of its arguments."""
        function, index = fragment.function or Function(), fragment.index
        call_id, name = str(fragment.id or ""), function.name or ""
        arguments = arguments_text(function.arguments)
        run = self._latest.get(index)
        if call_id and run and run.id:
            run = self._by_id.get((index, call_id))
        if run and run.id and run.name and name and not (call_id or run.pieces):
            name = name if name == run.name else run.name + name  # The name itself is in pieces.
        elif run is None or (name and _opens_another(run, call_id, name, arguments)):
            run = _Run(self._latest.get(index) or self._latest.get(None))
            self._runs.append(run)
        run.id, run.name = run.id or call_id, name or run.name
        run.times_named += bool(name)
        if arguments:
            run.pieces.append(arguments)
        if fragment.extra_content:
            run.native = json.dumps(fragment.extra_content, separators=(",", ":"))
        self._latest[index] = self._latest[None] = run
        self._by_id[index, run.id] = self._by_id[None, run.id] = run
        return len(arguments)

    def drafts(self) -> Iterator[CallDraft]:
        for call in self._joined_runs():
            for position, arguments in enumerate(_readings(call)):
                yield CallDraft(call.id, call.name, [arguments], "" if position else call.native)

    def _joined_runs(self) -> list[_Run]:
        calls: list[_Run] = []
        by_id_and_name: dict[tuple[str, str], _Run] = {}
        """An empty name finds the latest call with that id."""
        joined_to: dict[int, _Run] = {}
        for run in self._runs:
            call = by_id_and_name.get((run.id, run.name)) if run.id else None
            if call is None and not run.name and run.follows:
                call = joined_to[id(run.follows)]
                if run.id and _is_filled(run) and _is_filled(call):  # Its own name is missing.
                    call = None
            if call:
                call.absorb(run)
            else:
                calls.append(call := run)
            joined_to[id(run)] = call
            by_id_and_name[call.id, call.name] = by_id_and_name[call.id, ""] = call
        return [call for call in calls if call.name or call.pieces]


def _is_filled(run: _Run) -> bool:
    return (arguments := "".join(run.pieces)) != "{}" and is_json_object(arguments)


def _opens_another(run: _Run, call_id: str, name: str, arguments: str) -> bool:
    """Whether a fragment with a name starts a call, though its index is that of `run`."""
    if run.name not in ("", name):
        return True
    may_open = not call_id and arguments[:1] in ("", "{")
    # A closing fragment may repeat the name alone. With an id, that is no second call.
    return may_open and bool(arguments or not run.id) and is_json_object("".join(run.pieces))


def _readings(call: _Run) -> list[str]:
    """The arguments of each call that these pieces stand for, which is nearly always one."""
    whole = "".join(call.pieces)
    if len(call.pieces) < 2 or is_json_object(whole):
        return [whole]
    if objects := _distinct_objects(whole):
        # Some servers open a call with `{}`, and some give all of a reply's calls one id.
        filled = [text for text in objects if text != "{}"] or objects
        return filled if len(filled) <= call.times_named else [whole]
    return [call.pieces[-1] if _ends_in_snapshot(call.pieces) else whole]


def _distinct_objects(text: str) -> list[str]:
    """Empty unless the text is nothing but JSON objects, one after another."""
    found: dict[str, str] = {}
    decoder = json.JSONDecoder()
    while text := text.lstrip():
        try:
            value, end = decoder.raw_decode(text)
        except (ValueError, RecursionError):
            return []
        if not isinstance(value, dict):
            return []
        found.setdefault(json.dumps(value, sort_keys=True), text[:end])
        text = text[end:]
    return list(found.values())


def _ends_in_snapshot(pieces: Sequence[str]) -> bool:
    """Whether the last piece is whole, and says again all that the others said."""
    *earlier, last = pieces
    repeats = all(map(last.startswith, earlier)) or last.startswith("".join(earlier))
    return repeats and is_json_object(last)
