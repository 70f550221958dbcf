import pytest

from actors.terminal.tracker import ScreenTracker


def test_the_alternate_screen_is_left_out_wherever_reads_are_split():
    output = b"before\r\n\x1b[?1049h~\r\n~\x1b[?1049lafter\r\n"
    for cut in range(len(output)):
        tracker = ScreenTracker()
        assert tracker.feed(output[:cut]) + tracker.feed(output[cut:]) == b"before\r\nafter\r\n"
        assert tracker.is_on_fresh_line and b"1049" not in tracker.restoration()


@pytest.mark.parametrize(
    ("output", "is_fresh"),
    [
        (b"", True),
        (b"red\r\n\x1b[0m\x1b[?25h", True),
        (b"Password: ", False),
        (b"50%\r", False),
        (b"a\r\n\x1b[A", False),
        (b"a\r\n\x1b[3", False),
        (b"\x1b[?1049h", False),
    ],
)
def test_only_a_blank_row_is_fresh(output, is_fresh):
    tracker = ScreenTracker()
    tracker.feed(output)
    assert tracker.is_on_fresh_line == is_fresh
