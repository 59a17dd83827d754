"""How live readings arrive."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator, model_validator

from firedamp.site.section import Section, invalid_key


class OpcUaSettings(Section):
    """Holds no secret: keys and passwords come from the environment of ingest."""

    url: str
    security: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss", "none"] = "Basic256Sha256"
    server_certificate: str | None = None  # PEM text, so that it reaches every replica with the site file

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if "@" in url:
            raise ValueError("a site file holds no user or password. Put them in FIREDAMP_OPCUA_LOGINS.")
        parts = urlsplit(url)
        if parts.scheme != "opc.tcp" or not parts.hostname or not parts.port:
            raise ValueError("give an address such as opc.tcp://scada.example:4840.")
        return url

    @model_validator(mode="after")
    def _check_trust(self) -> Self:
        pem = self.server_certificate or ""
        if "PRIVATE KEY" in pem:
            raise invalid_key("server_certificate", "a site file holds no private key. Give the certificate only.")
        if self.security != "none" and "-----BEGIN CERTIFICATE-----" not in pem:
            raise invalid_key("server_certificate", "give the server's certificate as PEM text, or 'security: none'.")
        return self


class SourceSettings(Section):
    grace_s: Annotated[float, Field(ge=0, le=60)] = 3
    ahead_s: Annotated[float, Field(ge=1, le=3600)] = 300
    opcua: OpcUaSettings | None = None
    # By the name of a source that was added to ingest, which checks its own settings.
    added: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)

    @property
    def ahead_ms(self) -> int:
        return round(self.ahead_s * 1000)

    @property
    def connections(self) -> dict[str, object]:
        """The settings of each source that is to fetch this site's readings."""
        return {**self.added, **({"opcua": self.opcua} if self.opcua else {})}
