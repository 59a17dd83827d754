"""The key that encrypts destinations' secrets. It is never stored in the database, and so is in no backup."""

import os
import secrets
from base64 import urlsafe_b64encode
from pathlib import Path

import structlog
from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

KEY_FILE = "secret.key"

log = structlog.get_logger()


class SecretKey:
    def __init__(self, random_text: str) -> None:
        derived = HKDF(SHA256(), 32, salt=None, info=b"firedamp destinations").derive(random_text.strip().encode())
        self._fernet = Fernet(urlsafe_b64encode(derived))

    def encrypt(self, plain: bytes) -> str:
        return self._fernet.encrypt(plain).decode()

    def decrypt(self, token: str) -> bytes | None:
        """None if another key encrypted it."""
        try:
            return self._fernet.decrypt(token)
        except InvalidToken:
            return None


def key_in_folder(folder: Path) -> SecretKey | None:
    """Makes the key file, which only its owner can read, if the folder has none."""
    path = folder / KEY_FILE
    try:
        if not path.exists() or not path.stat().st_size:  # a power cut can leave it empty, before its first use
            path.touch(0o600)
            path.chmod(0o600)
            with path.open("w") as file:
                print(secrets.token_hex(32), file=file, flush=True)
                os.fsync(file.fileno())
        return SecretKey(path.read_text(errors="replace"))
    except OSError as error:  # alarms must be raised all the same
        log.warning("the secret key cannot be read or made", path=str(path), cause=error.strerror)
        return None
