"""How live readings arrive."""

from collections.abc import Callable, Collection, Iterator
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import Field, JsonValue, ValidationInfo, field_validator, model_validator

from firedamp.site.protocols import ModbusDevice, MqttSettings, Scaling
from firedamp.site.section import DeviceSettings, Place, Section, invalid_key, suggest


class OpcUaSettings(DeviceSettings):
    """Holds no secret: keys and passwords come from the environment of ingest."""

    url: str
    security: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss", "none"] = "Basic256Sha256"
    server_certificate: str | None = None  # PEM text, so that it reaches every replica with the site file
    scaling: dict[str, Scaling] = Field(default_factory=dict)  # by sensor

    def sensor_places(self) -> Iterator[tuple[str, Place]]:
        return ((name, ("scaling", name)) for name in self.scaling)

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


class InboxSettings(DeviceSettings):
    """It names no folder, so that a site file cannot choose which files are read."""

    poll_s: Annotated[float, Field(ge=0.1, le=60)] = 1


DATABASES = ("postgresql", "mariadb", "mysql", "mssql+pyodbc", "mssql+pymssql")
_SqlName = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", max_length=200)]


class SqlSettings(DeviceSettings):
    """One table or view. It holds names, which are quoted, and never SQL."""

    url: str
    table: _SqlName  # or SCHEMA.TABLE
    time_column: _SqlName
    # Of a long table, which has a row for each reading.
    sensor_column: _SqlName | None = None
    value_column: _SqlName | None = None
    quality_column: _SqlName | None = None
    good_codes: tuple[str, ...] = ()
    sensors: dict[str, _SqlName] = Field(default_factory=dict)  # each one's column or tag; by default all, by name
    timezone: ZoneInfo | None = None  # of times without one; by default the site's
    poll_s: Annotated[float, Field(ge=0.1, le=3600)] = 1
    late_s: Annotated[int, Field(ge=1, le=3600)] = 300
    history_days: Annotated[float, Field(ge=0, le=3660)] = 1

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if "@" in url or "?" in url:
            raise ValueError("a site file holds no user, password or option. Put them in FIREDAMP_SOURCE_LOGINS.")
        parts = urlsplit(url)
        if parts.scheme not in DATABASES or not parts.hostname or parts.port == 0 or not parts.path.strip("/"):
            raise ValueError(f"give KIND://HOST:PORT/DATABASE, where KIND is one of {', '.join(DATABASES)}.")
        return url

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        needs = {"sensor_column": "value_column", "value_column": "sensor_column"}
        for key, other in (needs | {"quality_column": "good_codes", "good_codes": "quality_column"}).items():
            if getattr(self, key) and not getattr(self, other):
                raise invalid_key(key, f"give {other} too.")
        if len(set(self.sensors.values())) < len(self.sensors):
            raise invalid_key("sensors", "two sensors have the same column or tag.")
        return self

    def sensor_places(self) -> Iterator[tuple[str, Place]]:
        return ((name, ("sensors", name)) for name in self.sensors)


class SourceSettings(Section):
    # Gives the sources that were added to ingest. Whoever composes the services sets it.
    added_sources: ClassVar[Callable[[], Collection[str]] | None] = None

    grace_s: Annotated[float, Field(ge=0, le=60)] = 3
    ahead_s: Annotated[float, Field(ge=1, le=3600)] = 300
    # Each built-in source is one key, which holds `DeviceSettings` or a tuple of them.
    modbus: tuple[ModbusDevice, ...] = ()
    mqtt: MqttSettings | None = None
    opcua: OpcUaSettings | None = None
    inbox: InboxSettings | None = None
    sql: tuple[SqlSettings, ...] = ()
    # By the name of a source that was added to ingest, which checks its own settings.
    added: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)

    @field_validator("sql")
    @classmethod
    def _check_tables(cls, tables: tuple[SqlSettings, ...]) -> tuple[SqlSettings, ...]:
        places = [(it.url, it.table) for it in tables]
        for number, place in enumerate(places):
            if place in places[:number]:
                raise invalid_key((number, "table"), "this table is given twice. List all its sensors in one entry.")
        return tables

    @field_validator("modbus")
    @classmethod
    def _check_modbus(cls, devices: tuple[ModbusDevice, ...]) -> tuple[ModbusDevice, ...]:
        addresses = [device.address for device in devices]
        for number, address in enumerate(addresses):
            if address in addresses[:number]:
                raise invalid_key((number,), f"{address} is listed twice. Give all its registers in one entry.")
        return devices

    @field_validator("added")
    @classmethod
    def _check_added(cls, added: dict[str, JsonValue], info: ValidationInfo) -> dict[str, JsonValue]:
        """Only in a new file: a stored one must open, and its limits must stay changeable."""
        known = SourceSettings.added_sources
        if added and known and info.context and info.context["is_new"]:
            for name in sorted(added.keys() - set(known())):
                if name in cls.model_fields:
                    raise invalid_key(name, f"this source is built in. Put its settings under source.{name}.")
                advice = suggest(name, list(known())) if known() else "docs/sources.md lists those that are built in."
                raise invalid_key(name, f"no source of this name has been added to Firedamp. {advice}")
        return added

    def check_sensors(self, sensors: Collection[str]) -> None:
        read_at: dict[str, Place] = {}
        for start, device in self._devices():
            for name, rest in device.sensor_places():
                place = ("source", *start, *rest)
                if name not in sensors:
                    raise invalid_key(place, f"'{name}' is not a sensor. {suggest(name, list(sensors))}")
                if (first := read_at.setdefault(name, place)) != place:
                    raise invalid_key(place, f"'{name}' is already read at {'.'.join(map(str, first))}.")

    def _devices(self) -> Iterator[tuple[Place, DeviceSettings]]:
        for key, value in self:
            if isinstance(value, DeviceSettings):
                yield (key,), value
            elif isinstance(value, tuple):
                yield from (((key, number), device) for number, device in enumerate(value))

    @property
    def ahead_ms(self) -> int:
        return round(self.ahead_s * 1000)

    @property
    def connections(self) -> dict[str, object]:
        """The settings of each source that is to fetch this site's readings."""
        return {**self.added, **{str(key): getattr(self, str(key)) for (key, *_), _ in self._devices()}}
