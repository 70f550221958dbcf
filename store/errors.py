"""Errors that are meant for the user."""


class TroupeError(Exception):
    """Its message names the cause and the next step, and is shown as it is."""

    status = 1


class UsageError(TroupeError):
    status = 2


def explain(error: BaseException) -> str:
    """An `OSError` without its number; any other error as it is."""
    if not isinstance(error, OSError):
        return str(error)
    reason = error.strerror or str(error)
    return f"{error.filename}: {reason}" if error.filename else reason
