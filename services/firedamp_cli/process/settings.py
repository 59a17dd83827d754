"""The settings of the HTTP server and the log."""

from typing import Annotated, Literal

from pydantic import Field, FilePath

from firedamp.runtime.settings import EnvironmentSettings


class ProcessSettings(EnvironmentSettings):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65535)] = 8000
    tls_certificate: FilePath | None = None
    tls_key: FilePath | None = None
    trusted_proxies: str = "127.0.0.1"  # whose X-Forwarded-For and X-Forwarded-Proto are believed
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @property
    def url(self) -> str:
        return f"{'https' if self.tls_certificate else 'http'}://{self.host}:{self.port}"
