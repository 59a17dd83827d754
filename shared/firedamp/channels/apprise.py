"""Plain text for people, by e-mail, chat or SMS, through Apprise."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import apprise

from firedamp.channels.base import Channel, Notice, Outcome, silence_logs, utc
from firedamp.errors import InputError

silence_logs("apprise", "urllib3", "oauthlib", "requests_oauthlib")


def _service(address: str) -> apprise.NotifyBase:
    asset = apprise.AppriseAsset(app_id="Firedamp", app_desc="Firedamp", http_redirects=False)
    service = apprise.Apprise.instantiate(address, asset=asset)
    if service is None or not service.enabled:
        raise InputError("Apprise cannot use this address. One for e-mail is mailtos://user:password@host?to=...")
    if service.redirects:
        raise InputError("Redirects are never followed. Remove 'redirect' from the address.")
    return service


def _in_words(notice: Notice) -> tuple[str, str]:
    """A title and a body."""
    alarm = notice.alarm
    if alarm is None:
        return f"Firedamp {notice.type} from {notice.site}", "Messages from Firedamp reach you. This is not an alarm."
    if notice.type == "alarm.returned":
        heading = "Cleared"
    elif notice.type == "alarm.retired":
        heading = "No longer watched"
    else:
        heading = f"{alarm.severity.upper()}, not acknowledged" if alarm.escalated else alarm.severity.upper()
    lines = [alarm.what, f"Where: {alarm.where}", f"Since: {utc(alarm.since_ms):%Y-%m-%d %H:%M:%S} UTC"]
    if alarm.active:
        lines += [*filter(None, [alarm.blind]), *(f"Why: {reason}" for reason in alarm.why), f"Do: {alarm.action}"]
    return " ".join(f"{heading} at {notice.site}: {alarm.what}".split()), "\n".join(lines)


class Apprise(Channel):
    wants = "alarms"

    @staticmethod
    def check(address: str) -> str:
        return str(_service(address).service_name)  # even the host of such an address can be a token

    async def send(self, notice: Notice) -> Outcome:
        # A thread of its own: stuck mail servers must not use up the threads that other work shares.
        thread = ThreadPoolExecutor(1)
        try:
            return await asyncio.get_running_loop().run_in_executor(thread, self._send, notice)
        finally:
            thread.shutdown(wait=False)

    def _send(self, notice: Notice) -> Outcome:
        title, body = _in_words(notice)
        sender = apprise.Apprise(_service(self.address))
        if sender.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
            return Outcome(True, "Accepted")
        return Outcome(False, "Not accepted")
