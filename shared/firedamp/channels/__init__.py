"""The channels by which notices are sent.

To add one, write a subclass of `Channel` with `check` and `send` here, and enter it in CHANNELS. If an address
can name several people, write `recipients` too. A channel for people finds its words in `notice.text`. The console's
form, queueing, order, retries and the delivery log come with it. tests/alarms/test_new_channel.py adds one.
"""

from pkgutil import resolve_name
from typing import NamedTuple

from firedamp.channels.base import Channel
from firedamp.errors import InputError
from firedamp.translation import N_


class Registration(NamedTuple):
    class_name: str  # not the class, so that a channel's library is imported only where it is used
    summary: str  # for the console's form and the API's description


CHANNELS = {
    "webhook": Registration(
        "firedamp.channels.webhook:Webhook",
        N_("Signed JSON, to an http or https address. The signing secret is shown once."),
    ),
    "apprise": Registration(
        "firedamp.channels.apprise:Apprise",
        N_("Plain text by e-mail, chat or SMS, to an Apprise address such as mailtos://user:password@example.com."),
    ),
}


def channel_named(name: str) -> type[Channel]:
    if name not in CHANNELS:
        raise InputError(f"There is no such channel. Choose from: {', '.join(CHANNELS)}.")
    channel: type[Channel] = resolve_name(CHANNELS[name].class_name)
    return channel
