"""The spinner that is shown while work goes on."""

_FRAMES, _ASCII_FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", "|/-\\"


def spinner_frame(step: int, *, ascii: bool) -> str:
    frames = _ASCII_FRAMES if ascii else _FRAMES
    return frames[step % len(frames)]
