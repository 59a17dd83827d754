"""Plain text for people, by e-mail, chat or SMS, through Apprise."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

import apprise
from apprise.attachment.memory import AttachMemory
from apprise.plugins.email import NotifyEmail

from firedamp.channels.base import Channel, Notice, Outcome, silence_logs
from firedamp.errors import InputError
from firedamp.translation import _

silence_logs("apprise", "urllib3", "oauthlib", "requests_oauthlib")

# The lists in which Apprise's services keep whom they send to.
_TARGET_LISTS = ("targets", "target_phones", "target_groups", "target_contacts", "groups", "phone", "topics")
# A target of another form, such as a topic or a device, can be a token.
_SAFE_TO_SHOW = re.compile(r"\+?\d{6,15}|[^@\s]+@[^@\s]+")

Targets = dict[str, list[object]]  # by the name of the list


def _service(address: str) -> apprise.NotifyBase:
    asset = apprise.AppriseAsset(app_id="Firedamp", app_desc="Firedamp", http_redirects=False)
    service = apprise.Apprise.instantiate(address, asset=asset)
    if service is None or not service.enabled:
        raise InputError(_("Apprise cannot use this address. One for e-mail is mailtos://user:password@host?to=..."))
    if service.redirects:
        raise InputError(_("Redirects are never followed. Remove 'redirect' from the address."))
    # Whatever the address says, a failure is reported as one, and the outbox does the retrying.
    service.optional, service.retry = False, 0
    if isinstance(service, NotifyEmail):  # a copy is a mail of its own, which can fail by itself
        service.targets += [(service.names.get(copy, False), copy) for copy in sorted(service.cc | service.bcc)]
        service.cc, service.bcc = set(), set()
    if hasattr(service, "batch"):
        service.batch = False
    return service


def _targets_by_recipient(service: apprise.NotifyBase) -> dict[str, Targets]:
    """For each recipient, the lists with which the service sends to it alone."""
    lists = {name: found for name in _TARGET_LISTS if isinstance(found := vars(service).get(name), list)}
    targets = sorted(((name, target) for name, found in lists.items() for target in found), key=repr)
    if len(targets) != len(service):  # it has no targets, or counts them in another way
        return {"": {}}
    recipients: dict[str, Targets] = {}
    for number, (name, target) in enumerate(targets, 1):
        parts = reversed(target) if isinstance(target, tuple) else [target]
        unnamed = f"recipient {number}" if len(targets) > 1 else ""
        shown = next((part for part in parts if isinstance(part, str) and _SAFE_TO_SHOW.fullmatch(part)), unnamed)
        recipients[shown] = {other: [target] if other == name else [] for other in lists}
    return recipients


class Apprise(Channel):
    wants = "alarms"

    @staticmethod
    def check(address: str) -> str:
        service = _service(address)
        if getattr(service, "invalid_targets", None):
            raise InputError(_("One of the recipients in this address is not valid, and would never be told."))
        return str(service.service_name)  # even the host of such an address can be a token

    @staticmethod
    def recipients(address: str) -> list[str]:
        return list(_targets_by_recipient(_service(address)))

    @staticmethod
    def takes_attachments(address: str) -> bool:
        return bool(_service(address).attachment_support)

    async def send(self, notice: Notice) -> Outcome:
        # A thread of its own: stuck mail servers must not use up the threads that other work shares.
        thread = ThreadPoolExecutor(1)
        try:
            return await asyncio.get_running_loop().run_in_executor(thread, self._send, notice)
        finally:
            thread.shutdown(wait=False)

    def _send(self, notice: Notice) -> Outcome:
        service, text = _service(self.address), notice.text
        assert text is not None  # the sender adds it
        if self.recipient:
            vars(service).update(_targets_by_recipient(service)[self.recipient])
        title, body = (text.title, text.body) if service.title_maxlen else ("", text.without_title(service.body_maxlen))
        files = [AttachMemory(it.content, it.name, it.media_type) for it in notice.attachments]
        if apprise.Apprise(service).notify(body, title, body_format=apprise.NotifyFormat.TEXT, attach=files or None):
            return Outcome(True, "Accepted")
        return Outcome(False, "Not accepted")
