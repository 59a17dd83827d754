"""Receivers of notifications on loopback."""

import json
import socket
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller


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
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook_receiver():
    """`answer` gives the status for a payload, and clearing `awake` makes it hang."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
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
    async def handle_DATA(self, server, session, envelope):
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@contextmanager
def mail_server():
    """Its Apprise address, and the list of mails that it has received."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    mailbox = _Mailbox()
    controller = Controller(mailbox, hostname="127.0.0.1", port=port, server_hostname="mail.test")
    controller.start()
    try:
        yield f"mailto://127.0.0.1:{port}?from=firedamp@mine.test&to=officer@mine.test", mailbox
    finally:
        controller.stop()
