"""What a client's message becomes: an observation, or an error for that client alone."""

import msgspec

from actors.gateway.protocol import (
    Answer,
    Background,
    Cancel,
    ClientMessage,
    Error,
    Prompt,
    Request,
    Stop,
)
from events.base import Event
from events.commands import parse_line
from events.questions import QuestionAnswered
from events.session import ExitRequested
from events.shell import SHELL_COMMANDS
from events.tools import BackgroundWanted
from events.turns import CancelRequested, LineSubmitted
from store.views.questions import OpenQuestions

_decoder: msgspec.json.Decoder[ClientMessage] = msgspec.json.Decoder(ClientMessage)


def parse(data: str | bytes) -> ClientMessage | Error:
    try:
        return _decoder.decode(data)
    except (msgspec.DecodeError, UnicodeError) as error:
        return Error(f"That is not a prompt, answer, cancel or background message: {error}")


def observation_of(
    message: Request | Error,
    client: str,
    questions: OpenQuestions,
    *,
    at_terminal: bool,
    lends: bool,
) -> Event | Error:
    match message:
        case Error():
            return message
        case Prompt(text, shown):
            problem = _problem_with(text, at_terminal=at_terminal, lends=lends)
            return Error(problem, text) if problem else LineSubmitted(text, shown, by=client)
        case Answer(asked, key, text):
            if not (question := dict(questions).get(asked)):
                return Error("That question is not waiting. It may have been answered elsewhere.")
            if key not in (keys := [choice.key for choice in question.choices]):
                return Error(f"The key of the answer must be one of: {', '.join(keys)}.")
            return QuestionAnswered(question.question, key, text, by=client)
        case Cancel():
            return CancelRequested(by=client)
        case Background():
            return BackgroundWanted()
        case Stop():
            return ExitRequested("asked")


def _problem_with(text: str, *, at_terminal: bool, lends: bool) -> str:
    if not text.strip():
        return "The prompt is empty."
    if lends:
        return ""
    line = parse_line(text)
    if line.command in SHELL_COMMANDS and at_terminal:
        return "A `!` command would take over the main window's terminal. Type it there."
    if line.command == "harness" and line.arguments.lower().startswith("edit"):
        return "The editor would take over the main window's terminal. Type that there."
    return ""
