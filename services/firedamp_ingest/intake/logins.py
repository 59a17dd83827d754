"""Passwords for sources, from the environment.

Each is keyed by the address that it is for, so editing a site file cannot send it to another.
"""

import os

from pydantic import BaseModel, ConfigDict, SecretStr, TypeAdapter, ValidationError

from firedamp.errors import InputError

LOGINS = "FIREDAMP_SOURCE_LOGINS"
_VARIABLES = (LOGINS, "FIREDAMP_OPCUA_LOGINS")


class Login(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt `sites` would open it to every site

    username: str
    password: SecretStr
    sites: list[str] | None = None  # that may use it; by default all
    options: dict[str, str] = {}  # for a database's driver, which may name files and so are not for a site file


_BY_ADDRESS = TypeAdapter(dict[str, Login])


def login_for(site: str | None, address: str) -> Login | None:
    """`address` must be all that decides where the connection goes. `site` is None before there is a site file."""
    for variable in _VARIABLES:
        try:
            login = _BY_ADDRESS.validate_json(os.environ.get(variable) or "{}").get(address)
        except ValidationError:  # Its message quotes the password.
            example = '{"ADDRESS": {"username": "...", "password": "..."}}'
            raise InputError(f"{variable} must look like {example}.") from None
        if login and site and login.sites is not None and site not in login.sites:
            raise InputError(f"The login for {address} in {variable} is not for the site {site}.")
        if login:
            return login
    return None
