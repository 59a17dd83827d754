"""Limits, problem details and paging."""

import asyncio
import json
import weakref
from base64 import urlsafe_b64encode

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firedamp.web.guard import MAX_BODY_BYTES, MAX_JSON_NESTING, RequestLimitsMiddleware, json_nesting
from tests.support.people import browser, ok

NOTES = "/v1/sites/small/notes"
JSON = {"Content-Type": "application/json"}

texts = st.text('[]{}"\\ a', max_size=6)
documents = st.recursive(texts, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3))


def depth(value):
    inner = value.values() if isinstance(value, dict) else value
    return 0 if isinstance(value, str) else 1 + max(map(depth, inner), default=0)


@given(documents)
def test_nesting_is_measured_whatever_the_strings_hold(document):
    assert json_nesting(json.dumps(document).encode()) == depth(document)


def test_each_refusal_is_a_problem_that_names_its_cause(api):
    def refusal(response):
        assert response.headers["Content-Type"] == "application/problem+json"
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        assert response.json()["status"] == response.status_code
        return f"{response.status_code} {response.json()['detail']}"

    def post(content):
        return refusal(api.post(NOTES, content=content, headers=JSON))

    too_large = "413 The body is larger than 2,000,000 bytes."
    assert post(bytes(MAX_BODY_BYTES + 1)) == post(iter([bytes(MAX_BODY_BYTES), b"1"])) == too_large
    assert post("[" * 1_000_000) == f"422 The body is nested more than {MAX_JSON_NESTING} deep."
    assert "Content-Type" in refusal(api.post(NOTES, content='{"text": "as curl -d sends it"}'))
    assert post("{").startswith("422 body")
    assert "body.txt: this is not known here" in post('{"txt": "misspelt"}')
    for text in ('"\\u0000"', '"\\ud800"', json.dumps("x" * 2001), "NaN"):
        assert post(f'{{"text": {text}}}').startswith("422 body.text")
    assert post('{"\\ud800": 1}').startswith("422")
    assert refusal(api.get(NOTES, params={"cursor": "x" * 16_000})).startswith("414")
    assert refusal(api.get("/v1/sites/a%00/notes")).startswith("400")
    assert refusal(api.get("/v1/sites/nowhere/notes")) == "404 There is no site called nowhere."
    assert "with its zone" in refusal(api.get("/v1/audit", params={"start": "2020-01-06T00:00:00"}))
    assert {"GET", "POST"} <= set(api.delete(NOTES).headers["Allow"].split(", "))
    assert refusal(browser(api).get(NOTES)).startswith("401")


def test_a_request_leaves_no_cycle_for_the_garbage_collector():
    class Exchange:
        """As in uvicorn, what gives the body also holds the scope."""

        def __init__(self):
            self.scope = {"type": "http", "path": "/", "query_string": b"", "headers": []}

        async def receive(self): ...

    exchange = Exchange()
    left = weakref.ref(exchange)
    asyncio.run(RequestLimitsMiddleware(lambda *_: asyncio.sleep(0))(exchange.scope, exchange.receive, None))
    del exchange
    assert left() is None


def test_a_strangers_upload_is_refused_before_it_is_read(api):
    def body():
        pytest.fail("The body was read.")
        yield b""

    form = {"Content-Type": "multipart/form-data; boundary=x"}
    assert browser(api).post("/v1/sites/small/models", content=body(), headers=form).status_code == 401


def test_pages_neither_skip_nor_repeat_while_items_are_added(api):
    for number in range(7):
        ok(api.post(NOTES, json={"text": str(number)}))
    seen, cursor = [], ""
    while cursor is not None:
        page = ok(api.get(NOTES, params={"limit": 3, "cursor": cursor}))
        seen, cursor = [*seen, *(note["text"] for note in page["items"])], page["next"]
        ok(api.post(NOTES, json={"text": "meanwhile"}))
    assert seen == list("6543210")

    first = ok(api.get("/v1/sites/small/sensors", params={"limit": 3}))
    second = ok(api.get("/v1/sites/small/sensors", params={"limit": 2, "cursor": first["next"]}))
    assert ([item["sensor"] for item in second["items"]], second["next"]) == (["FACE", "RETURN"], None)

    huge = urlsafe_b64encode(msgspec.msgpack.encode([2**64 - 1])).decode()
    for wrong in ("not a cursor", "ż", first["next"], huge):
        assert api.get(NOTES, params={"cursor": wrong}).status_code == 422
