"""The ways of getting word out. A new channel is a module here and a line in CHANNELS."""

from pkgutil import resolve_name

from firedamp.channels.base import Channel
from firedamp.errors import InputError

# By name, so that a channel's library is imported only where it is used.
CHANNELS = {
    "webhook": "firedamp.channels.webhook:Webhook",
    "apprise": "firedamp.channels.apprise:Apprise",
}


def channel_named(name: str) -> type[Channel]:
    if name not in CHANNELS:
        raise InputError(f"There is no such channel. Choose from: {', '.join(CHANNELS)}.")
    channel: type[Channel] = resolve_name(CHANNELS[name])
    return channel
