"""A real OPC UA server on loopback, in a thread of its own."""

import asyncio
import threading
from datetime import UTC, datetime

import yaml
from asyncua import Server, ua
from asyncua.crypto import cert_gen
from asyncua.crypto.permission_rules import User, UserRole
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID

from tests.support.live import free_port

NAMESPACE = "urn:mine"
USERNAME, PASSWORD = "firedamp", "a-password-that-only-tests-use"


def site_file(url, silent_after_s=60, **opcua):
    methane = {"subsystem": "methane", "warning": 1.3}
    sensors = {
        "FACE": methane | {"tag": "ns=2;s=FACE", "changes_only": True},
        "RETURN": methane | {"tag": f"nsu={NAMESPACE};s=RETURN"},
        "TYPO": {"subsystem": "operation", "tag": "not a node"},
    }
    site = {"site": "pit", "timezone": "UTC", "interval_s": 0.5, "baseline_s": 600, "silent_after_s": silent_after_s}
    origin = {"grace_s": 1, "opcua": {"url": url} | (opcua or {"security": "none"})}
    return yaml.safe_dump(site | {"sensors": sensors, "source": origin})


def write_identity(folder, name):
    """The paths of a self-signed certificate and its key."""
    key = cert_gen.generate_private_key()
    names = [x509.UniformResourceIdentifier(f"urn:{name}")]
    uses = [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH]
    certificate = cert_gen.generate_self_signed_app_certificate(key, name, {}, names, uses)
    (folder / f"{name}.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
    (folder / f"{name}-key.pem").write_bytes(cert_gen.dump_private_key_as_pem(key))
    return folder / f"{name}.pem", folder / f"{name}-key.pem"


class _Users:
    def get_user(self, _server, username=None, password=None, certificate=None):
        return User(role=UserRole.User) if username in (None, USERNAME) and password in (None, PASSWORD) else None


class MineServer:
    """With an identity it takes only encrypted sessions with a password. Its tags outlast a stop."""

    def __init__(self, identity=None):
        self.url = f"opc.tcp://127.0.0.1:{free_port()}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._call(self._build(identity))
        self.tags = set()

    async def _build(self, identity):
        self._server = server = Server(user_manager=_Users())
        await server.init()
        server.set_endpoint(self.url)
        self._namespace = await server.register_namespace(NAMESPACE)
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        if identity:
            await server.set_application_uri("urn:server")
            await server.load_certificate(identity[0])
            await server.load_private_key(identity[1])
            server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
            server.set_identity_tokens([ua.UserNameIdentityToken])

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(120)

    def start(self):
        self._server.iserver._time_task_stop = False  # asyncua leaves its clock stopped after a stop
        self._call(self._server.start())

    def stop(self):
        self._call(self._server.stop())
        self.forget_subscriptions()

    def close(self):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def write(self, tag, value, status=ua.StatusCodes.Good, at_ms=None):
        """As a float32, like a controller. Gives the source timestamp."""
        at_ms = at_ms or int(datetime.now(UTC).timestamp() * 1000)
        variant = ua.Variant() if value is None else ua.Variant(value, ua.VariantType.Float)
        data = ua.DataValue(variant, ua.StatusCode(status), SourceTimestamp=datetime.fromtimestamp(at_ms / 1000, UTC))
        self._call(self._write(tag, data))
        return at_ms

    async def _write(self, tag, data):
        node = ua.NodeId(tag, self._namespace)
        if tag not in self.tags:
            await self._server.nodes.objects.add_variable(node, tag, data.Value)
            self.tags.add(tag)
        await self._server.write_attribute_value(node, data)

    def freeze_clock(self):
        """Until the next start."""
        self._server.iserver._time_task_stop = True

    def remove(self, tag):
        self.tags.remove(tag)
        self._call(self._server.delete_nodes([self._server.get_node(ua.NodeId(tag, self._namespace))]))

    @property
    def subscriptions(self):
        return list(self._server.iserver.subscription_service.subscriptions)

    def forget_subscriptions(self):
        """The session stays up, and hears nothing more."""
        self._call(self._server.iserver.subscription_service.delete_subscriptions(self.subscriptions))
