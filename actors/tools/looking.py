"""The commands that only look, and so are free when a read-only sandbox holds them.

The sandbox is the guard, so this list can be far longer than those of `shell_syntax`. It leaves
out the flags that write, run a program or follow links, for which the user should be asked.
"""

import re

from actors.tools.git_commands import only_reads, split_git
from actors.tools.shell_syntax import Words
from events.regex import regex

_PLAIN = (
    "basename cat cmp comm cut dirname echo head jq md5sum nl pwd readlink realpath sha256sum"
    " stat tac tail tr true uname wc which whoami"
)
_GREP = r"-\w*R.*|--der.*"
_BARRED_FLAGS = {
    "cd": r"-.*",
    "diff": r"-\w*r.*|--rec.*",
    "du": r"-\w*L.*|--der.*",
    "egrep": _GREP,
    "fgrep": _GREP,
    "file": r"-\w*C.*|--comp.*",
    "find": r"-(L|follow|delete|exec.*|ok.*|fls|fprint.*)",
    "git": r"--output(=.*)?|-O.*|--open.*|--ext-diff",
    "grep": _GREP,
    "ls": r"-\w*L.*|--der.*",
    "rg": r"-\w*L.*|--follow|--pre(=.*)?|--hostname-bin.*",
    "sort": r"-\w*o.*|--out.*|--compress.*",
    "tree": r"-\w*[lo].*",
}
_PRINTS_LINES = regex(r"([\d$]+(,[\d$]+)?p;?)+")


def only_looks(words: Words) -> bool:
    program, *arguments = words
    match words:
        case ("git", *_) if not only_reads(*split_git(arguments)):
            return False
        case ("uniq", *_):  # A second operand is a file to write.
            return sum(word == "-" or not word.startswith("-") for word in arguments) < 2
        case ("sed", "-n", script, *names):
            return bool(_PRINTS_LINES.fullmatch(script)) and not any(n[:1] == "-" for n in names)
    if barred := _BARRED_FLAGS.get(program):
        return not any(re.fullmatch(barred, argument) for argument in arguments)
    return program in _PLAIN.split()
