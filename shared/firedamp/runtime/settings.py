"""Settings from the environment. Each is its field's name in capitals, after FIREDAMP_."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, FilePath, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from firedamp.encryption import SecretKey
from firedamp.errors import InputError


class EnvironmentSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FIREDAMP_", env_ignore_empty=True, frozen=True)

    @classmethod
    def read(cls, **given: Any) -> Self:
        """A value that is given, and is not None, wins over the environment."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            # The name and the rule, never the value: it may be a secret.
            faults = (f"FIREDAMP_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
            raise InputError("\n".join(faults)) from None


class KeySettings(EnvironmentSettings):
    secret_key: Annotated[SecretStr, Field(min_length=32)] | None = None  # encrypts destinations' secrets

    @property
    def key(self) -> SecretKey | None:
        return SecretKey(self.secret_key.get_secret_value()) if self.secret_key else None


class ClusterSettings(KeySettings):
    database_url: SecretStr
    kafka_servers: str  # HOST:PORT, separated by commas
    kafka_prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,100}$")] = "firedamp."
    kafka_partitions: PositiveInt | None = None
    kafka_replicas: PositiveInt | None = None
    kafka_tls: bool = False
    kafka_ca_file: FilePath | None = None
    kafka_certificate: FilePath | None = None
    kafka_key: FilePath | None = None
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    kafka_username: str | None = None
    kafka_password: SecretStr = SecretStr("")
    redis_url: SecretStr
    spool_dir: Path = Path("firedamp-spool")
