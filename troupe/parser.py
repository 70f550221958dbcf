"""What argparse cannot do alone: a prompt in a command's place, `--`, and better errors."""

from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn


class BadUsage(SystemExit):
    """The usage and the message have been printed."""

    def __init__(self, message: str) -> None:
        super().__init__(2)
        self.message = message


class Parser(ArgumentParser):
    without_commands: Callable[[], ArgumentParser]
    """Makes a parser of the same flags and no commands. Only the top parser has it."""
    _words: Sequence[str] | None = None

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self._words = args
        if self.prog == "troupe" and self._subparsers:
            return self._parse_with_prompt(list(args or ()), namespace)
        if self.prog == "troupe mcp add":
            return self._parse_with_server_command(args, namespace)
        if self.prog == "troupe bisect":
            return self._parse_with_test_command(args, namespace)
        return super().parse_known_args(args, namespace)

    def _parse_with_test_command(self, args: Any, namespace: Any) -> Any:
        """argparse would take the first word of `bisect -- COMMAND` for the optional ID."""
        end = args.index("--") if "--" in args else len(args)
        parsed, unknown = super().parse_known_args(args[:end], namespace)
        if parsed.words or not args[end + 1 :]:
            self.error("give the command after --, as in: troupe bisect -- pytest -q")
        parsed.words = args[end + 1 :]
        return parsed, unknown

    def _parse_with_server_command(self, args: Any, namespace: Any) -> Any:
        """All that follows `--` is the server's, whatever it looks like."""
        end = args.index("--") if "--" in args else len(args)
        parsed, unknown = super().parse_known_args(args[:end], namespace)
        if any(word.startswith("-") for word in unknown):
            self.error("give the server's command after --, as in: troupe mcp add NAME -- npx -y X")
        parsed.words = [*parsed.words, *unknown, *args[end + 1 :]]
        return parsed, []

    def _parse_with_prompt(self, args: list[str], namespace: Any) -> Any:
        """A prompt may stand where a command would. It has a space, and no command has one."""
        index = 0
        while index < len(args) and args[index].startswith("-"):
            action = self._option_string_actions.get(args[index])
            following = "".join(args[index + 1 : index + 2])
            index += 1 + bool(action and action.nargs != 0 and not following.startswith("-"))
        is_prompt = index < len(args) and len(args[index].split()) > 1
        prompt = args.pop(index) if is_prompt else None
        if is_prompt and args[index - 1 : index] == ["--"]:
            del args[index - 1]
        parsed, unknown = super().parse_known_args(args, namespace)
        if is_prompt and (parsed.command or parsed.prompt is not None):
            self.error("give one prompt, in quotes, and no command beside it")
        parsed.first_prompt = prompt
        return parsed, unknown

    def error(self, message: str) -> NoReturn:
        if message.startswith("argument COMMAND"):
            message = (
                self._unknown_flag()
                or f'{message}\nTo send a prompt: troupe -p "TEXT", or troupe "TWO WORDS"'
            )
        with suppress(SystemExit):
            super().error(message)
        raise BadUsage(message)

    def _unknown_flag(self) -> str:
        """argparse takes an unknown flag's value for the command, and blames that."""
        from difflib import get_close_matches

        _, unknown = self.without_commands().parse_known_args(self._words)
        if not (unknown and unknown[0].startswith("-")):
            return ""
        flag = unknown[0].partition("=")[0]
        similar = " or ".join(get_close_matches(flag, self._option_string_actions, cutoff=0.7))
        return f"unrecognized arguments: {flag}" + (similar and f"\nDid you mean {similar}?")
