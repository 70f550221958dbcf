"""Errors that are meant for the user."""


class TroupeError(Exception):
    """An error shown to the user unchanged. Its message names the cause and the next step."""

    status = 1


class UsageError(TroupeError):
    status = 2


def explain(error: BaseException) -> str:
    """Return an error's message for the user, without the errno of an `OSError`."""
    if not isinstance(error, OSError):
        return str(error)
    reason = error.strerror or str(error)
    return f"{error.filename}: {reason}" if error.filename else reason


def explain_invalid(error: BaseException) -> str:
    """Return a validation error's message. msgspec starts each field's path with `$.`."""
    return str(error).replace("`$.", "`")


def first_of(error: BaseException) -> BaseException:
    """The first error in the groups that nurseries wrap it in."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
