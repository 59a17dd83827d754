"""What a computer may lack. A test that needs it is skipped, except where CI=true, where it fails."""

import os
from importlib import import_module
from importlib.util import find_spec

import pytest


def unavailable(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def import_from_extra(module, extra):
    if not find_spec(module):
        unavailable(f"{module} is not installed. Run: make test EXTRAS=cluster,dev,{extra}")
    return import_module(module)
