"""Errors that mean a server is down or full, and after which trying again is safe."""

from sqlalchemy import exc


class Unavailable(Exception):
    """A server that is needed does not answer."""


class TopicLost(Unavailable):
    """The topic that was being read is gone, with whatever it held. Another takes its name."""


# A full disk and a database that refuses writes are among them.
OUTAGES = (Unavailable, exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)


def describe_outage(error: Exception) -> str:
    """The driver's first line, which holds neither a password nor a statement."""
    cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
    return cause if isinstance(error, Unavailable) else f"The database does not answer or refuses to write: {cause}"
