"""Receivers of notifications on loopback."""

import json
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

MAIL_PASSWORD = "mail-password-for-tests"


def server_tls(folder):
    """For 127.0.0.1. A client trusts it once SSL_CERT_FILE names `folder / "receiver.crt"`."""
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=receiver -addext subjectAltName=IP:127.0.0.1"
    files = ["-out", folder / "receiver.crt", "-keyout", folder / "receiver.key"]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*files[1::2])
    return context


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.append((dict(self.headers), body))
        self.server.awake.wait()
        payload = json.loads(body)
        status = self.server.answer(payload)
        if status == 200:
            self.server.accepted.append(payload | {"id": self.headers["webhook-id"]})
        self.send_response(status)
        self.send_header("location", self.server.redirect_to)
        if self.server.retry_after:
            self.send_header("retry-after", self.server.retry_after)
        self.end_headers()
        self.wfile.write(self.server.reply)

    def log_message(self, *_):
        pass


@contextmanager
def webhook_receiver(tls=None):
    """`answer` gives the status for a payload, and clearing `awake` makes it hang."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.retry_after, server.reply = "", b""
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/hook"
        server.requests, server.accepted, server.answer, server.redirect_to = [], [], lambda _: 200, ""
        server.awake = threading.Event()
        server.awake.set()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.awake.set()
            server.shutdown()


class _Mailbox(list):
    def __init__(self):
        self.refused = set()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = message_from_bytes(envelope.content, policy=policy.default)
        mail["Delivered-To"] = ",".join(envelope.rcpt_tos)
        self.append(mail)
        return "250 OK"

    def subjects(self, address="officer@mine.test"):
        return [mail["subject"] for mail in self if address in mail["Delivered-To"].split(",")]


def _check_login(server, session, envelope, mechanism, given):
    return AuthResult(success=(given.login, given.password) == (b"firedamp", MAIL_PASSWORD.encode()), handled=False)


@contextmanager
def mail_server(tls=None):
    """Its Apprise address, and the list of mails that it has received, whose `refused` holds mailboxes that it lacks.

    With `tls` it insists on STARTTLS and a login.
    """
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    mailbox, start, options = _Mailbox(), "mailto://", {}
    if tls:
        start = f"mailtos://firedamp:{MAIL_PASSWORD}@"
        options = {"tls_context": tls, "require_starttls": True, "auth_required": True, "authenticator": _check_login}
    controller = Controller(mailbox, hostname="127.0.0.1", port=port, server_hostname="mail.test", **options)
    controller.start()
    try:
        yield f"{start}127.0.0.1:{port}?from=firedamp@mine.test&to=officer@mine.test", mailbox
    finally:
        controller.stop()
