"""A running troupe, driven only through piped lines and `--json`, so that any release will do."""

import json
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from bench import BenchError

_EXIT_TIMEOUT_S = 30
_ERROR_LINES = 10


@dataclass
class Work:
    """What the model did for some prompts."""

    answer: str = ""
    """The text of the last turn's last reply."""
    problem: str = ""
    """Why the last turn ended without an answer, if it did."""
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    transcript: list[str] = field(default_factory=list)

    def note(self, event: Mapping[str, Any]) -> None:
        match event["type"]:
            case "turn_started":
                self.transcript.append(f"> {event['text']}")
            case "request_prepared" if event["purpose"] == "turn":
                self.answer = ""
            case "chunk_received":
                self.answer += event.get("text", "")
            case "reply_completed":
                self._note_reply(event)
            case "tool_returned":
                self.transcript.append(f"= {event['content'].get('text', '(long)')}")
            case "tool_finished" if event.get("note"):
                self.transcript.append(f"= {event['note']}")
            case "turn_finished":
                is_answered = event["outcome"] == "answered"
                self.problem = "" if is_answered else event.get("reason") or event["outcome"]

    def _note_reply(self, reply: Mapping[str, Any]) -> None:
        self.input_tokens += reply.get("usage", {}).get("input_tokens", 0)
        self.output_tokens += reply.get("usage", {}).get("output_tokens", 0)
        for part in reply.get("parts", ()):
            if call := part.get("call"):
                self.calls += 1
                self.transcript.append(f"{call['name']} {call['arguments']}")
            elif part["part"] == "text":
                self.transcript.append(part["content"].get("text", "(long)"))


class Session:
    def __init__(self, process: "subprocess.Popen[str]", errors: IO[str]) -> None:
        self._process, self._errors = process, errors
        self.model = ""

    def wait_for_model(self) -> None:
        for event in self._events():
            if event["type"] == "model_unavailable":
                raise BenchError(event["reason"])
            if event["type"] == "model_selected":
                self.model = f"{event['model']['provider']}/{event['model']['name']}"
                return

    def do(self, prompts: Sequence[str]) -> Work:
        """The chat is cleared, not the process restarted: a local model keeps what it has read."""
        work = Work()
        self._submit("/clear", work)
        for prompt in prompts:
            self._submit(prompt, work)
        return work

    def _submit(self, line: str, work: Work) -> None:
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):  # Reading then reports the exit.
            print(line, file=self._process.stdin, flush=True)
        is_taken = False
        for event in self._events():
            is_taken |= event["type"] == "line_submitted"
            work.note(event)
            if event["type"] == "ask_failed" and _is_out_of_reach(event["failure"]):
                raise BenchError(event["failure"]["message"])
            if is_taken and event["type"] == "session_idled":
                return

    def _events(self) -> Iterator[dict[str, Any]]:
        assert self._process.stdout is not None
        while line := self._process.stdout.readline():
            yield json.loads(line)
        status = self._process.wait()
        self._errors.seek(0)
        last_words = "".join(self._errors.readlines()[-_ERROR_LINES:])
        raise BenchError(f"{last_words}troupe ended with status {status}.")


def _is_out_of_reach(failure: Mapping[str, Any]) -> bool:
    """A model that cannot be reached must not be scored as a bad one."""
    is_unanswered = failure["kind"] == "transient" and failure.get("status", 0) in (0, 429)
    return is_unanswered or failure["kind"] in ("auth", "billing")


@contextmanager
def open_session(
    command: Sequence[str], folder: Path, environment: Mapping[str, str]
) -> Iterator[Session]:
    with TemporaryFile("w+", errors="replace") as errors:
        process = subprocess.Popen(
            [*command, "--json"],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            encoding="utf-8",
        )
        try:
            session = Session(process, errors)
            session.wait_for_model()
            yield session
        finally:
            process.terminate()
            try:
                process.communicate(timeout=_EXIT_TIMEOUT_S)
            finally:
                process.kill()
