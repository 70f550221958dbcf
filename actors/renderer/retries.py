"""What is printed cannot be taken back, so a retry must not print it again."""


class Retelling:
    """Compares each attempt's text with what earlier attempts have shown."""

    def __init__(self) -> None:
        self._shown = ""
        """What earlier attempts have put on the screen."""
        self._told: list[str] = []
        """The chunks of this attempt."""
        self._repeated = 0
        """How many characters of `_shown` this attempt has repeated."""

    @property
    def text(self) -> str:
        """The text of this attempt, or else of the last attempt that gave any."""
        return "".join(self._told) or self._shown

    @property
    def is_repeating(self) -> bool:
        return self._repeated < len(self._shown)

    def start_attempt(self) -> None:
        if not self.is_repeating:
            self._shown = self.text
        self._told, self._repeated = [], 0

    def add(self, text: str) -> tuple[str, bool]:
        """The text to show, and whether it starts the answer over."""
        self._told.append(text)
        expected = self._shown[self._repeated : self._repeated + len(text)]
        if text.startswith(expected):
            self._repeated += len(expected)
            return text[len(expected) :], False
        self._shown, self._repeated = "", 0
        return self.text, True

    def complete(self) -> bool:
        """Ends the attempt that succeeded. Gives whether more was shown than it said."""
        fell_short = self.is_repeating
        self._shown, self._repeated = "", 0
        return fell_short
