"""The list of a question's choices, each with what it would do."""

from actors.terminal.text import Line, Segment, width, wrap
from events.questions import Choice, QuestionAsked
from events.text import visible

# By label, since the questions in earlier releases' logs are played back too.
MEANINGS = {
    "(y)es, once": "allows only this",
    "(y)es, for this command": "allows this host until the command ends",
    "(y)es, trust them": "uses what is listed above",
    "(n)o, leave them out": "goes on without them",
    "(y)es, start the work": "ends planning, so the mode applies again",
    "(e)dit it": "opens the plan in your editor",
    "(r)evise it": "tells the model what should change",
    "(n)ot now": "ends the turn, and planning stays on",
    "(i)ncrease": "waits longer",
    "(k)ill": "stops the call, and tells the model",
    "(i)ncrease by 100": "allows this turn more rounds",
    "(c)hange": "sets another number of rounds",
    "i(g)nore": "leaves the budget as it is",
    "(c)hat": "takes back the conversation only",
    "(f)iles": "restores the files only",
    "(b)oth": "takes back the conversation and the files",
    "both, keeping a (s)ummary": "also tells the model what was tried",
    "chat, keeping a (s)ummary": "also tells the model what was tried",
}
_HOW = "Press a key or {}, then Enter · Esc cancels"
_LEAST_MEANING_COLUMNS = 24
_UNDER = Segment("    ")


def choice_lines(question: QuestionAsked, pointed: str, columns: int, *, ascii: bool) -> list[Line]:
    """`pointed` is the key of the choice that Enter would give, if there is one."""
    rows = [(choice.key, *_words(choice, question)) for choice in question.choices]
    label_columns = max((width(label) for _, label, _ in rows), default=0) + 2
    lines: list[Line] = []
    for key, label, meaning in rows:
        pointer = ("> " if ascii else "❯ ") if key == pointed else "  "
        lead = [Segment(pointer + label, "selected" if key == pointed else "")]
        about = [Segment(meaning, "muted")]
        if columns - label_columns >= _LEAST_MEANING_COLUMNS:
            lead.append(Segment(" " * (label_columns - width(label))))
            lines += wrap(about, columns - 1, lead, [Segment(" " * (label_columns + 2))])
        else:
            lines += wrap(lead, columns - 1, [], [_UNDER])
            lines += wrap(about, columns - 1, [_UNDER], [_UNDER]) if meaning else []
    return [*lines, [Segment(_HOW.format("Down" if ascii else "↓"), "muted")]]


def _words(choice: Choice, question: QuestionAsked) -> tuple[str, str]:
    """A choice's label and meaning. The rules on offer follow a colon in the "always" label."""
    label, _, rules = _spelt_out(choice.label).partition(": ")
    if rules:
        return label, f"from now on: {rules}"
    always = (each.label.partition(": ")[2] for each in question.choices if each.key == "a")
    if choice.key == "s" and (rules := next(always, "")):
        return label, f"until you leave: {_spelt_out(rules).replace('file in it', 'file here')}"
    if label == "(n)o" and choice.follow_up:
        return label, "refuses, with a reason if you like"
    return label, MEANINGS.get(label, "")


def _spelt_out(text: str) -> str:
    return visible(text).replace("\n", "\\n")
