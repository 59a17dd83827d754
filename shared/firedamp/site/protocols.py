"""Where a Modbus device or an MQTT broker has each sensor. docs/protocols.md describes the keys."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from firedamp.site.section import DeviceSettings, Place, Section, invalid_key

ModbusTable = Literal["holding", "input", "coil", "discrete"]
WordOrder = Literal["ABCD", "CDAB", "BADC", "DCBA"]  # on the wire, where A is the highest byte
_Level = Annotated[str, Field(pattern=r"^[^/+#\x00]+$", max_length=256)]  # of a topic


class Scaling(Section):
    """A reading is `raw * scale + offset`, unless the raw value is a fault code."""

    scale: float = 1
    offset: float = 0
    fault_codes: tuple[float, ...] = ()

    @field_validator("scale")
    @classmethod
    def _check_scale(cls, scale: float) -> float:
        if not scale:
            raise ValueError("a scale of 0 would make every reading the same.")
        return scale


class ModbusRegister(Scaling):
    address: Annotated[int, Field(ge=0, le=65535)]
    table: ModbusTable = "holding"
    type: Literal["int16", "uint16", "int32", "uint32", "float32"] = "int16"
    order: WordOrder | None = None
    bit: Annotated[int, Field(ge=0, le=31)] | None = None

    @model_validator(mode="after")
    def _check_width(self) -> Self:
        if self.table in ("coil", "discrete") and (given := self.model_fields_set & {"type", "order", "bit"}):
            raise invalid_key(min(given), f"the table '{self.table}' holds single bits. Leave this key out.")
        if self.bit is not None and (self.type == "float32" or self.bit >= 16 * (self.end - self.address)):
            raise invalid_key("bit", f"a value of type {self.type} has no bit {self.bit}.")
        if self.end > 65536:
            raise invalid_key("address", "a value of 32 bits needs the next address too, and this is the last.")
        return self

    @property
    def end(self) -> int:
        """The first address after it."""
        return self.address + (2 if self.type.endswith("32") else 1)


class ModbusDevice(DeviceSettings):
    host: Annotated[str, Field(pattern=r"^([\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*)$", max_length=253)]
    port: Annotated[int, Field(ge=1, le=65535)] = 502
    unit: Annotated[int, Field(ge=0, le=255)] = 1
    poll_s: Annotated[float, Field(ge=0.1, le=3600)] | None = None
    timeout_s: Annotated[float, Field(ge=0.1, le=30)] = 2
    order: WordOrder = "ABCD"
    registers: Annotated[dict[str, ModbusRegister], Field(min_length=1)]

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}/{self.unit}"

    def sensor_places(self) -> Iterator[tuple[str, Place]]:
        return ((name, ("registers", name)) for name in self.registers)


class MqttTopic(Scaling):
    topic: Annotated[str, Field(min_length=1, max_length=1000)]
    field: str | None = None
    time_field: str | None = None

    @field_validator("topic")
    @classmethod
    def _check_topic(cls, topic: str) -> str:
        if set(topic) & set("+#\0"):
            raise ValueError("give one topic, without + or #. Several topics would be merged into one meter.")
        return topic


class SparkplugMetric(Scaling):
    group: _Level
    node: _Level
    device: _Level | None = None
    metric: Annotated[str, Field(min_length=1)]
    alias: Annotated[int, Field(ge=0)] | None = None


class MqttSettings(DeviceSettings):
    url: str
    ca_certificate: str | None = None  # PEM text, so that it reaches every replica with the site file
    topics: dict[str, MqttTopic] = Field(default_factory=dict)
    sparkplug: dict[str, SparkplugMetric] = Field(default_factory=dict)
    request_births: bool = False

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if "@" in url:
            raise ValueError("a site file holds no user or password. Put them in FIREDAMP_SOURCE_LOGINS.")
        parts = urlsplit(url)
        if parts.scheme not in ("mqtt", "mqtts") or not parts.hostname or parts.port == 0 or parts.path.strip("/"):
            raise ValueError("give an address such as mqtts://broker.example:8883, or mqtt:// without TLS.")
        return url

    @model_validator(mode="after")
    def _check_trust(self) -> Self:
        if (pem := self.ca_certificate) is not None:
            if "PRIVATE KEY" in pem or "-----BEGIN CERTIFICATE-----" not in pem:
                raise invalid_key("ca_certificate", "give a certificate as PEM text, without its private key.")
            if urlsplit(self.url).scheme != "mqtts":
                raise invalid_key("url", "this address has no TLS, so ca_certificate would be unused. Write mqtts://.")
        return self

    def sensor_places(self) -> Iterator[tuple[str, Place]]:
        return ((name, (key, name)) for key in ("topics", "sparkplug") for name in getattr(self, key))
