"""A client that trusts the server named in the site file, with secrets from the environment."""

from pathlib import Path

from asyncua import Client
from asyncua.crypto import security_policies, uacrypto
from cryptography import x509
from pydantic_settings import BaseSettings, SettingsConfigDict

from firedamp.errors import InputError
from firedamp.site.source import OpcUaSettings
from firedamp_ingest.intake.logins import login_for

SESSION_TIMEOUT_MS = 30_000  # servers allow few sessions, and one that we lost counts until it times out
TIMEOUT_S = 5


class Identity(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FIREDAMP_OPCUA_")

    certificate: Path | None = None
    private_key: Path | None = None


async def prepare_client(site: str | None, settings: OpcUaSettings) -> Client:
    identity, login = Identity(), login_for(site, settings.url)
    client = Client(settings.url, timeout=TIMEOUT_S, watchdog_intervall=TIMEOUT_S)
    client.name = client.description = "Firedamp"
    client.session_timeout = SESSION_TIMEOUT_MS
    if settings.security == "none" or settings.server_certificate is None:
        if login:
            raise InputError("A password is sent only over an encrypted session, and this site has 'security: none'.")
        return client
    if identity.certificate is None or identity.private_key is None:
        raise InputError("An encrypted session needs FIREDAMP_OPCUA_CERTIFICATE and FIREDAMP_OPCUA_PRIVATE_KEY.")
    client.application_uri = _application_uri(await uacrypto.load_certificate(identity.certificate, "pem"))
    await client.set_security(
        getattr(security_policies, f"SecurityPolicy{settings.security}"),
        uacrypto.CertProperties(identity.certificate, "pem"),
        uacrypto.CertProperties(identity.private_key, "pem"),
        server_certificate=uacrypto.CertProperties(settings.server_certificate.encode(), "pem"),
    )
    if login:
        client.set_user(login.username)
        client.set_password(login.password.get_secret_value())
    return client


def _application_uri(certificate: x509.Certificate) -> str:
    """Servers refuse a client that calls itself anything else than its certificate does."""
    for extension in certificate.extensions:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            for uri in extension.value.get_values_for_type(x509.UniformResourceIdentifier):
                return uri
    raise InputError("FIREDAMP_OPCUA_CERTIFICATE needs a URI among its subject alternative names.")
