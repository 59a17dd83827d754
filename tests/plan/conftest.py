import pytest

from firedamp_reporting_api.plan import decoder, picture
from tests.access.conftest import api, cheap_hashes, mine  # noqa: F401


@pytest.fixture
def quick_uploads(monkeypatch):
    """Without a process for each."""

    def clean(upload):
        _, size, webp = decoder.reencode(upload)
        return picture.Picture("x".join(map(str, size)), *size, webp)

    monkeypatch.setattr("firedamp_reporting_api.routes.plan.clean_picture", clean)


@pytest.fixture(autouse=True)
def _restored_pixel_limit(monkeypatch):
    monkeypatch.setattr(decoder.Image, "MAX_IMAGE_PIXELS", decoder.Image.MAX_IMAGE_PIXELS)
