"""The model folder: all that is learned for a site, as JSON, text and safetensors files."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from firedamp.errors import InputError
from firedamp.schemas.codec import decode
from firedamp.schemas.formats import FormatHeader, refuse_newer
from firedamp.site import Site

MODEL_FORMAT = 1
MANIFEST = "model.json"
WEIGHTS_SUFFIX = ".safetensors"  # of the files that are nearly all of a model's size
MAX_MODEL_BYTES = 500_000_000

T = TypeVar("T")


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = MODEL_FORMAT
    site: str
    sensors: tuple[str, ...]
    targets: tuple[str, ...]
    data_start: str
    data_end: str
    seed: int
    sha256: dict[str, str]  # of every other file, by name


def decode_model_file(name: str, content: bytes, kind: type[T], newest_format: int | None = None) -> T:
    """With `newest_format`, the file must state its format, and one from a later release is refused."""
    try:
        if newest_format:
            refuse_newer("This model has format", decode(content, FormatHeader).format, newest_format, InputError)
        return decode(content, kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"The model's {name} is damaged: {error}.") from error


@dataclass(frozen=True)
class Model:
    """Files by name. Each stage reads its own and ignores the rest."""

    files: Mapping[str, bytes]

    @classmethod
    def assemble(cls, site: Site, files: Mapping[str, bytes], data_start: str, data_end: str, seed: int) -> Self:
        manifest = Manifest(
            site=site.site,
            sensors=tuple(name for name, sensor in site.sensors.items() if sensor.bears_on_methane),
            targets=site.targets,
            data_start=data_start,
            data_end=data_end,
            seed=seed,
            sha256={name: hashlib.sha256(content).hexdigest() for name, content in sorted(files.items())},
        )
        return cls({MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)), **files})

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / MANIFEST).is_file():
            raise InputError(f"{folder} is not a model folder: it has no {MANIFEST}. 'firedamp train' writes one.")
        present = {path.name: path for path in folder.iterdir() if path.is_file()}
        if sum(path.stat().st_size for path in present.values()) > MAX_MODEL_BYTES:
            raise InputError(f"The model folder {folder} is larger than {MAX_MODEL_BYTES:,} bytes.")
        listed = cls({MANIFEST: present[MANIFEST].read_bytes()}).manifest.sha256
        model = cls({name: path.read_bytes() for name, path in present.items() if name == MANIFEST or name in listed})
        model.check_whole()
        return model

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in self.files.items():
            (folder / name).write_bytes(content)

    @cached_property
    def manifest(self) -> Manifest:
        return decode_model_file(MANIFEST, self.files.get(MANIFEST, b""), Manifest, MODEL_FORMAT)

    @property
    def data_end_ms(self) -> int:
        try:
            return round(datetime.fromisoformat(self.manifest.data_end).timestamp() * 1000)
        except ValueError as error:
            raise InputError(f"The model's {MANIFEST} is damaged: {error}.") from error

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self.files[MANIFEST]).hexdigest()[:12]

    def check_whole(self) -> None:
        for name, digest in self.manifest.sha256.items():
            if name not in self.files or hashlib.sha256(self.files[name]).hexdigest() != digest:
                raise InputError(f"The model's file {name} is missing or was changed. Copy it again, or train again.")

    def check_fits(self, site: Site) -> None:
        trained = self.manifest
        missing = [name for name in trained.sensors if name not in site.sensors]
        if missing or set(trained.targets) != set(site.targets):
            cause = (
                f"it needs {', '.join(missing)}, which the site lacks"
                if missing
                else f"its targets are {', '.join(trained.targets)}, not {', '.join(site.targets) or 'none'}"
            )
            raise InputError(f"The model trained for {trained.site} does not fit {site.site}: {cause}. Train again.")
