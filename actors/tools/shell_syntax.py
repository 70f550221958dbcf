"""Understands the plainest shell commands, and says so when a command is not one of them."""

import re
from string import digits

from msgspec import Struct

from events.regex import regex

Words = tuple[str, ...]

_QUOTED = r"""'[^']*' | "(?:[^"\\$`]|\\[^\n])*" | \\[^\n]"""
_TOKEN, _TOKEN_WITH_GLOBS = (
    re.compile(
        rf"""
        [ \t]* (?:
            (?P<redirection> (?: 2>&1 | [12]?>[ ]?/dev/null ) (?= [ \t\n;|] | && | \Z ) )
          | (?P<operator> && | \|\| | [|;\n] )
          # A tilde is expanded at the start of a word and after = or :, but not in HEAD~1.
          | (?P<word> (?: [{wildcards}\w@%+=:,./^-] | (?<=\w)~ | {_QUOTED} )++ )
            (?= [ \t\n;|&] | >/ | >[ ] | \Z )
        )""",
        re.VERBOSE,
    )
    for wildcards in ("", "*?")
)
_QUOTED_PART = regex(_QUOTED, re.VERBOSE)
_KEYWORDS = regex(
    "case|coproc|do|done|elif|else|esac|fi|for|function|if|in|select|then|time|until|while"
)
_UNSPLIT = (
    (r"\$\(|`", "it substitutes a command's output"),
    (r"(^|[;&|\n])\s*\w+=", "it sets a variable, which can change what a program does"),
    (r"\$", "it expands a variable"),
    (r"[<>]", "it redirects to or from a file"),
    (r"[*?]|(?<!\w)~", "the shell expands a `*`, `?` or `~` in it"),
)


def split_command(text: str, *, globs: bool = False) -> tuple[Words, ...] | None:
    """The simple commands that bash would run, unquoted; None if anything else could happen.

    With `globs`, words may hold `*` and `?`, and so are not exactly what bash would pass.
    """
    if "\0" in text:
        return None
    commands: list[Words] = []
    words: list[str] = []
    awaits_command = False
    text, position = text + "\n", 0
    while position < len(text):
        token = (_TOKEN_WITH_GLOBS if globs else _TOKEN).match(text, position)
        if token is None:
            return None
        position = token.end()
        if word := token["word"]:
            names_descriptor = word.isdigit() and text[position] == ">"
            if names_descriptor or not (words or _is_command_name(word)):
                return None
            words.append(_QUOTED_PART.sub(_unquote, word))
        elif not words:
            if token["operator"] != "\n":
                return None
        elif operator := token["operator"]:
            commands.append(tuple(words))
            words, awaits_command = [], operator in ("&&", "||", "|")
    return tuple(commands) if commands and not awaits_command else None


def why_not_split(text: str) -> str:
    """What the user is told about a command on which `split_command` gave up."""
    bare = _QUOTED_PART.sub("_", re.sub(r"2>&1|> ?/dev/null", "", text))
    found = (reason for pattern, reason in _UNSPLIT if re.search(pattern, bare))
    return next(found, "it has shell syntax that troupe does not parse")


def _is_command_name(word: str) -> bool:
    return "=" not in word and "%" not in word and not _KEYWORDS.fullmatch(word)


def _unquote(part: re.Match[str]) -> str:
    text = part[0]
    if text[0] == "\\":
        return text[1]
    return text[1:-1] if text[0] == "'" else re.sub(r'\\([$`"\\])', r"\1", text[1:-1])


class _Usage(Struct, frozen=True):
    """The flags known to be safe. Any other might write or run something."""

    letters: str = ""
    long_flags: Words = ()
    takes_paths: bool = False

    def allows(self, argument: str) -> bool:
        if argument.startswith("--"):
            return argument in self.long_flags
        if argument.startswith("-") and argument != "-":
            return set(argument[1:]) <= set(self.letters)
        return self.takes_paths


_READ_ONLY: dict[Words, _Usage] = {
    ("ls",): _Usage("1AFRSadhilnprst", ("--all", "--color=never"), takes_paths=True),
    ("pwd",): _Usage("LP"),
    ("whoami",): _Usage(),
    ("uname",): _Usage("amrs"),
    ("git", "status"): _Usage("bs", ("--short", "--branch", "--porcelain"), takes_paths=True),
    ("git", "branch"): _Usage("arv", ("--all", "--list", "--show-current")),
    ("git", "ls-files"): _Usage("mo", ("--others", "--exclude-standard"), takes_paths=True),
}


_LOG_FLAGS = ("--all", "--decorate", "--graph", "--oneline", "--no-merges")
_DIFF_FLAGS = ("--cached", "--name-only", "--name-status", "--patch", "--staged", "--stat", "--")
_SHOWS_CONTENT: dict[Words, _Usage] = {
    ("cat",): _Usage("An", takes_paths=True),
    ("grep",): _Usage(f"{digits}ABCEFHIRchilnoqrsvwx", takes_paths=True),
    ("head",): _Usage(f"{digits}cn", takes_paths=True),
    ("tail",): _Usage(f"{digits}cn", takes_paths=True),
    ("wc",): _Usage("clmw", takes_paths=True),
    ("git", "blame"): _Usage("Lw", takes_paths=True),
    ("git", "diff"): _Usage(f"{digits}Upw", _DIFF_FLAGS, takes_paths=True),
    ("git", "log"): _Usage(f"{digits}np", _LOG_FLAGS + _DIFF_FLAGS, takes_paths=True),
    ("git", "show"): _Usage("psw", _LOG_FLAGS + _DIFF_FLAGS, takes_paths=True),
}


def read_only_paths(words: Words) -> Words | None:
    """The paths that a read-only command looks at; None for any other command."""
    return _operands(words, _READ_ONLY)


def shows_content(words: Words) -> bool:
    """It changes nothing either, but it needs approval: it could show a file on the deny list."""
    return _operands(words, _SHOWS_CONTENT) is not None


def _operands(words: Words, usages: dict[Words, _Usage]) -> Words | None:
    for name, usage in usages.items():
        arguments = words[len(name) :]
        if words[: len(name)] == name and all(map(usage.allows, arguments)):
            return tuple(word for word in arguments if word == "-" or not word.startswith("-"))
    return None
