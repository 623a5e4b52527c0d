"""Errors whose text is written for the person who will read it."""


class SaysoError(Exception):
    """Names a cause and a next step. Interfaces show it without a traceback."""


class Forbidden(SaysoError):
    """The person's role does not allow this."""


class InvalidArguments(SaysoError):
    """A call's arguments cannot be read, or do not fit the tool."""


class IllegalEvent(SaysoError):
    """An event that the gate could not have written at this point of a log."""
