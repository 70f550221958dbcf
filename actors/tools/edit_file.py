"""Replaces text in a file: one passage or several, and all of them or none."""

import re
from collections.abc import Iterator
from itertools import islice

from actors.tools import notebook
from actors.tools.base import Arguments, ToolError
from actors.tools.change import ChangeArguments, ChangeTool, Rewritten, Target, saved_like
from actors.tools.edit_hints import around, nearest, whole_or_start
from actors.tools.masked_text import MaskedText, Span
from events.regex import regex
from store.textfile import decode, with_lf

_LISTED_MATCHES = 10
_MOST_EDITS = 100
_NUMBERED = regex(r" *(\d{1,9})(\t|: ?|\| ?|→| |$)")


class Edit(Arguments, frozen=True):
    old_string: str
    new_string: str
    replace_all: bool = False


class EditArguments(ChangeArguments, frozen=True):
    old_string: str | None = None
    new_string: str | None = None
    replace_all: bool = False
    edits: tuple[Edit, ...] = ()


class _Missed(ToolError):
    pass


class EditFile(ChangeTool[EditArguments]):
    name = "edit_file"
    arguments = EditArguments
    creates = False

    def rewrite(self, arguments: EditArguments, target: Target) -> Rewritten:
        edits, before = _edits_of(arguments), target.before
        if not before and len(edits) == 1 and not edits[0].old_string:
            return Rewritten(edits[0].new_string.encode())
        if before is None:
            raise FileNotFoundError
        original = decode(before)
        if saved_like(original, original.exact) != before:
            raise ToolError(
                f"{target.name} cannot be saved as {original.encoding} without changing other"
                " bytes. Convert it first."
            )
        text, notes = original.exact, ["It had changed since you read it."] * target.is_stale
        for number, edit in enumerate(edits, 1):
            label = f"Edit {number} of {len(edits)}: " * (len(edits) > 1)
            try:
                text, note = _apply(edit, text, target)
            except ToolError as error:
                if not label:
                    raise
                state = " Any text below is as the earlier edits would leave it." * (number > 1)
                raise ToolError(f"No edit was made.{state} {label}{error}") from error
            notes += [label + note] * bool(note)
        return Rewritten(saved_like(original, text), " ".join(notes))


def _edits_of(arguments: EditArguments) -> list[Edit]:
    old, new, edits = arguments.old_string, arguments.new_string, list(arguments.edits)
    # A model that fills in every argument leaves these empty beside `edits`, or repeats one.
    if not edits or old or new:
        if old is None or new is None:
            raise ToolError("Give both old_string and new_string, or else edits.")
        if not any((each.old_string, each.new_string) == (old, new) for each in edits):
            edits.insert(0, Edit(old, new))
    if len(edits) > _MOST_EDITS:
        raise ToolError(f"A call takes at most {_MOST_EDITS} edits. Split them up.")
    return [
        Edit(with_lf(e.old_string), with_lf(e.new_string), e.replace_all or arguments.replace_all)
        for e in edits
    ]


def _apply(edit: Edit, exact: str, target: Target) -> tuple[str, str]:
    """The edited text, and a note if the edit was not made to the letter."""
    text = MaskedText(exact, target.path, target.secrets)
    if not edit.old_string:
        raise ToolError(
            "old_string is empty. To add text, put the line before it in both old_string and"
            f" new_string. {whole_or_start(text.shown, target)}"
        )
    if edit.old_string == edit.new_string:
        raise ToolError(
            "old_string and new_string are the same. old_string is the text as it is now, and"
            f" new_string as it should be. {nearest(text.shown, edit.old_string, target)}"
        )
    for reading, note in _readings(edit, exact, text, target):
        try:
            edited, how = _replace(reading, exact, text, target)
        except _Missed:
            continue
        if not notebook.breaks_notebook(target.path, exact, edited):
            return edited, f"{note} {how}".strip()
    if notebook.is_notebook(target.path, exact):
        raise ToolError(
            f"old_string is not within one cell of {target.name}, or the edit would break its"
            " JSON. Read it, and copy the text."
        )
    is_done = len(edit.new_string.strip()) > 10 and edit.new_string in text.shown
    raise ToolError(
        f"old_string is not in {target.name}{', but new_string already is' * is_done}."
        f" {nearest(text.shown, edit.old_string, target)}"
    )


def _readings(
    edit: Edit, exact: str, text: MaskedText, target: Target
) -> Iterator[tuple[Edit, str]]:
    """What the model may have meant, the likeliest first."""
    for each, note in ((edit, ""), (_unnumbered(edit, text.shown), "Line numbers were left out.")):
        if each:
            if notebook.is_notebook(target.path, exact):
                for old, new in notebook.as_saved(exact, each.old_string, each.new_string):
                    yield Edit(old, new, each.replace_all), note
            yield each, note


def _unnumbered(edit: Edit, shown: str) -> Edit | None:
    """The edit without the line numbers that the model copied from read_file."""
    old_lines = edit.old_string.removesuffix("\n").split("\n")
    prefixes = [found for line in old_lines if (found := _NUMBERED.match(line))]
    if not prefixes or not _NUMBERED.match(old_lines[0]):
        return None
    first, separator = int(prefixes[0][1]), prefixes[0][2]
    last = first + len(old_lines) + edit.new_string.count("\n")

    def strip(text: str) -> str:
        def without(line: str) -> str:
            found = _NUMBERED.match(line)
            is_ours = found and found[2] in (separator, "") and first <= int(found[1]) <= last
            return line[found.end() :] if found and is_ours else line

        return "\n".join(map(without, text.split("\n")))

    old = strip(edit.old_string)
    # "3 apples" may be a misquoted "5 apples", so the number must be that of the line.
    line = "".join(shown.split("\n", first)[first - 1 : first])
    is_there = bool(line.strip()) and line.split() == old.partition("\n")[0].split()
    # In a table whose rows start with a number, another number means another row.
    is_row = re.search(rf"^ *\d+\t{re.escape(old.partition(chr(10))[0])}", shown, re.MULTILINE)
    if not old.strip() or not (is_there or (separator in ("\t", "→") and not is_row)):
        return None
    return Edit(old, strip(edit.new_string), edit.replace_all)


def _replace(edit: Edit, exact: str, text: MaskedText, target: Target) -> tuple[str, str]:
    from actors.tools.loose_match import UnclearIndentation, loose_matches, restyled

    old, new = edit.old_string, edit.new_string
    if spans := list(islice(text.matches(old), None if edit.replace_all else _LISTED_MATCHES)):
        if len(spans) > 1 and not edit.replace_all:
            raise _ambiguous(spans, exact, text, target, "Add surrounding text, or set replace_all")
        count = f"It matched {len(spans)} places." * (len(spans) > 1)
        return text.replaced(spans, new), count
    matches = (span for span in loose_matches(text.shown, old) if text.exact_span(span))
    if not (loose := list(islice(matches, _LISTED_MATCHES))):
        raise _Missed
    if len(loose) > 1:
        spans = list(filter(None, map(text.exact_span, loose)))
        raise _ambiguous(spans, exact, text, target, "None is exact. Copy one, with what is around")
    line = text.shown.count("\n", 0, loose[0][0]) + 1
    try:
        span, styled = restyled(text.shown, loose[0], old, new)
    except UnclearIndentation:
        raise ToolError(
            f"old_string is indented otherwise than {target.name} at line {line}, so the depth of"
            f" the new lines is unclear. {nearest(text.shown, old, target)}"
        ) from None
    if not (exact_span := text.exact_span(span)):
        raise _Missed
    return text.replaced([exact_span], styled), (
        f"old_string matched at line {line} apart from white space or look-alike characters, and"
        " the file's own were kept."
    )


def _ambiguous(
    spans: list[Span], exact: str, text: MaskedText, target: Target, advice: str
) -> ToolError:
    problem = f"old_string is in {target.name} more than once"
    if notebook.is_notebook(target.path, exact):  # Its saved lines are not those that were read.
        return ToolError(f"{problem}, outputs included. {advice}.")
    lines = [exact.count("\n", 0, start) + 1 for start, _ in spans]
    return ToolError(
        f"{problem}, first at lines {', '.join(map(str, lines))}. {advice}.\n"
        + around(text.shown, lines, target)
    )
