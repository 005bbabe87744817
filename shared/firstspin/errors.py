"""The two kinds of failure that callers tell apart."""


class InputError(ValueError):
    """Input that can never be processed. The message is one sentence naming the cause."""


class TooLargeError(InputError):
    """Input past a stated limit."""


class UnavailableError(RuntimeError):
    """A passing fault: the same call may work later."""


class ConflictError(InputError):
    """Input that is at odds with what has happened before or meanwhile."""
