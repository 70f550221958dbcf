"""Follows a child's output just far enough to know what state it leaves the screen in."""

from events.regex import regex

_ALTERNATE_SCREEN = regex(rb"\x1b\[\?(?:\d+;)*(?:47|1047|1049)(?:;\d+)*([hl])")
_UNFINISHED = regex(rb"\x1b(?:\[[0-?]{0,64})?\Z")
_LEAVES_THE_ROW = regex(
    rb"\x1b\[[0-9;]*[mK]|\x1b\[[<=>?][0-9;]*[a-z]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)"
    rb"|\x1b\(B|\x1b[=>]|[\r\x07\x0f]"
)
_ENDING_BYTES = 4096

_LEAVE_ALTERNATE_SCREEN = b"\x1b[?1049l"
_RESET = (
    b"\x1b[?1;9;1000;1002;1003;1004;1005;1006;1015;2026l"  # Cursor keys, mouse, focus, held frames.
    b"\x1b>\x1b[4l\x1b(B\x0f\x1b[m"  # Keypad, insertion, character set, colours.
    b"\x1b7\x1b[r\x1b8"  # The scrolling region, whose reset moves the cursor.
)


class ScreenTracker:
    def __init__(self) -> None:
        self._is_alternate = False
        self._row_is_blank = True
        self._saw_controls = False
        self._unfinished = b""

    @property
    def is_on_fresh_line(self) -> bool:
        return self._row_is_blank and not self._is_alternate and not self._unfinished

    def feed(self, data: bytes) -> bytes:
        """Gives the part that went to the main screen. What an editor draws is not output."""
        data, self._unfinished = self._unfinished + data, b""
        self._saw_controls = self._saw_controls or b"\x1b" in data or b"\x0e" in data
        if found := _UNFINISHED.match(data, max(data.rfind(b"\x1b"), 0)):
            data, self._unfinished = data[: found.start()], found[0]
        first, *rest = _ALTERNATE_SCREEN.split(data)
        parts = [] if self._is_alternate else [first]
        for switch, following in zip(rest[::2], rest[1::2], strict=True):
            self._is_alternate = switch == b"h"
            if not self._is_alternate:
                parts.append(following)
        main = b"".join(parts)
        if ending := _LEAVES_THE_ROW.sub(b"", main[-_ENDING_BYTES:]):
            self._row_is_blank = ending.endswith(b"\n")
        return main

    def restoration(self) -> bytes:
        """What undoes the child's modes, and puts the cursor on a fresh line."""
        return (
            (_LEAVE_ALTERNATE_SCREEN if self._is_alternate else b"")
            + (_RESET if self._saw_controls else b"")
            + (b"\r" if self._row_is_blank else b"\r\n")
        )
