"""Connections that can be cut: a proxy on loopback for each service and server."""

import asyncio
import threading
from contextlib import suppress
from functools import cache

HOST = "127.0.0.1"


class Proxy:
    def __init__(self, port):
        self._server_port, self._state, self._open = port, "open", set()
        self._loop = _shared_loop()
        self._listener = self._await(asyncio.start_server(self._connect, HOST, 0))
        self.port = self._listener.sockets[0].getsockname()[1]

    def lose_answers(self):
        """The server still does what it is asked, and the client never hears of it."""
        self._state = "deaf"

    def cut(self):
        self._await(self._become("cut"))

    def mend(self):
        self._await(self._become("open"))

    def close(self):
        self.cut()
        self._loop.call_soon_threadsafe(self._listener.close)

    async def _become(self, state):
        self._state = state
        for writer in list(self._open):
            writer.transport.abort()

    async def _connect(self, from_client, to_client):
        with suppress(OSError):
            if self._state != "cut":
                from_server, to_server = await asyncio.open_connection(HOST, self._server_port)
                self._open |= {to_client, to_server}
                await asyncio.gather(self._pump(from_client, to_server), self._pump(from_server, to_client, True))
        to_client.transport.abort()

    async def _pump(self, reader, writer, answers=False):
        # Kafka tells its clients where to connect next, which has to be here again.
        named, ours = (HOST.encode() + port.to_bytes(4) for port in (self._server_port, self.port))
        with suppress(OSError):
            while data := await reader.read(2**18):
                if not (answers and self._state == "deaf"):
                    writer.write(data.replace(named, ours) if answers else data)
                    await writer.drain()
        self._open.discard(writer)
        writer.close()

    def _await(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


@cache
def _shared_loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
