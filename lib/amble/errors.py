"""The failures that amble explains in words, each with its exit code."""


class AmbleError(Exception):
    """A failure that a retry may cure, such as another run holding the date."""

    exit_code = 1


class InputError(AmbleError, ValueError):
    """Bad settings or bad input: the user has to change something."""

    exit_code = 2


class MissingInputError(InputError):
    """An input that is not there, or not yet: a scheduler may wait for it."""


class CheckError(AmbleError):
    """A quality check refused to publish."""

    exit_code = 3


def is_interrupt(error: BaseException | None) -> bool:
    """Whether it began as Ctrl-C. That can break py4j, whose clean-up then fails in its place."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
