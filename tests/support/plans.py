"""Pictures and layouts for tests of the plan."""

import html
import re
from io import BytesIO

import yaml
from PIL import Image, ImageDraw

from tests.support.people import ok

PLAN = "/v1/sites/small/plan"


def drawing(size=(600, 400)):
    """White, with a black top left quarter."""
    picture = Image.new("RGB", size, "white")
    ImageDraw.Draw(picture).rectangle((0, 0, size[0] // 2, size[1] // 2), "black")
    return picture


def encoded(picture, format="PNG", **options):
    picture.save(file := BytesIO(), format, **options)
    return file.getvalue()


def upload(client, content=None, headers=None, **fields):
    files = {"picture": ("plan.png", encoded(drawing()) if content is None else content, "image/png")}
    return client.put(f"{PLAN}/picture", files=files, data=fields, headers=headers)


def place(client, headers=None, arrows=(), **places):
    sensors = {name: {"at": {"x": x, "y": y}} for name, (x, y) in places.items()}
    return client.put(PLAN, json={"sensors": sensors, "arrows": list(arrows)}, headers=headers)


def places(plan):
    return {name: (it["at"]["x"], it["at"]["y"]) for name, it in plan["sensors"].items()}


def publish(client, site):
    body = {"text": yaml.safe_dump(site, sort_keys=False), "reason": "To test with"}
    ok(client.put("/v1/sites/small/file?confirmed=true", json=body))


def cards(page):
    """Each sensor's classes and words."""
    found = re.findall(r'class="plan-card ([^"]*)" data-card="([^"]*)"[^>]*>(.*?)</a>', page, re.DOTALL)
    return {name: (look, " ".join(html.unescape(re.sub("<[^>]*>", " ", it)).split())) for look, name, it in found}
