"""The errors that a user can mend."""


class InputError(Exception):
    """Bad input. The message names the cause and is shown as it is, without a traceback."""


class NotFound(InputError):
    """The input names something that does not exist."""


class Conflict(InputError):
    """The input is well formed, but does not fit how things stand now."""
