"""The errors that a user can mend."""


class InputError(Exception):
    """Bad input. The message names the cause and is shown as it is, without a traceback."""


class NotFound(InputError):
    """The input names something that does not exist."""


class Conflict(InputError):
    """The input is well formed, but does not fit how things stand now."""


class Unconfirmed(Conflict):
    """The change is possible, but its author should first read what it will do."""

    def __init__(self, consequences: list[str]) -> None:
        super().__init__(f"{' '.join(consequences)} To go ahead, send this again with ?confirmed=true.")
        self.consequences = consequences
