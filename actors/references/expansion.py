"""Puts what the mentions name into a prompt. What comes in is never searched for mentions."""

from collections.abc import Iterable

from actors.references.limits import Refused, over_window
from actors.references.monitor import Monitor
from actors.references.resolver import Found, Resolver, Unresolved
from events.content import MediaPart, Part, Source, TextPart, text_part
from events.mentions import find_mentions
from events.model import Model
from events.references import Attached, ReferencesRead
from events.turns import ExpansionWanted

_WARNINGS_LIMIT = 5


class _Layout:
    """Quoted text takes the place of its mention, on lines of its own. Media goes last."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._texts: list[TextPart] = []
        self._media: list[MediaPart] = []
        self.prose: list[str] = []
        self._at_line_start = True
        self.tokens = 0
        """The tokens of everything attached so far, not counting the typed text."""

    def add(self, found: Found) -> None:
        self.tokens += found.part.content.tokens if found.part else 0
        if isinstance(found.part, TextPart):
            self._end_prose(before_quote=True)
            self._texts += text_part(f"--- {found.label} ---\n", found.part.source), found.part
            self._at_line_start = found.ends_line
        else:
            self.prose.append(found.label)
            self._media += [found.part] if found.part else []

    def finish(self) -> tuple[Part, ...]:
        self._end_prose(before_quote=False)
        return (*(part for part in self._texts if part.content.size_bytes), *self._media)

    def _end_prose(self, *, before_quote: bool) -> None:
        prose, self.prose = "".join(self.prose), []
        if self._texts:
            prose = prose.lstrip(" \t").removeprefix("\n")
        if before_quote:
            prose = prose.rstrip(" \t")
            prose += "\n" if prose and not prose.endswith("\n") else ""
        if (prose or before_quote) and not self._at_line_start:
            prose = f"\n{prose}"
        self._texts.append(text_part(prose, self._source))


async def expand(
    expansion: int, wanted: ExpansionWanted, model: Model, resolver: Resolver, monitor: Monitor
) -> ReferencesRead:
    """Raises `Refused`, and `OSError` if the session cannot be written."""
    layout = _Layout(wanted.source)
    attached: list[Attached] = []
    warnings: dict[str, None] = {}
    position = 0
    for mention in find_mentions(wanted.text):
        monitor.begin(mention)
        found = await resolver.resolve(mention)
        if isinstance(found, Unresolved):
            warnings[found.warning] = None
            continue
        layout.prose.append(wanted.text[position : mention.start])
        layout.add(found)
        position = found.end
        if found.part:
            attached.append(Attached(found.label, found.part.content.size_bytes))
        if refusal := over_window(layout.tokens, model):  # The rest need not be read.
            raise Refused(refusal)
    layout.prose.append(wanted.text[position:])
    return ReferencesRead(
        expansion, layout.finish(), tuple(attached), _first_few(warnings), seen=tuple(resolver.seen)
    )


def _first_few(warnings: Iterable[str]) -> tuple[str, ...]:
    told = tuple(filter(None, warnings))
    if len(told) <= _WARNINGS_LIMIT + 1:
        return told
    return (*told[:_WARNINGS_LIMIT], f"{len(told) - _WARNINGS_LIMIT} more were not attached.")
