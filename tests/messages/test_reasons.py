"""Reason codes: each has a sentence, stages hold none, and the English stands in where a code is missing or unknown."""

import ast
import re
import subprocess
import sys
from pathlib import Path
from string import Formatter
from typing import get_args

import msgspec
import pytest

from firedamp.schemas.alarms import Alarm, SystemCondition
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.reasons import Code, Reason
from firedamp.schemas.risk import EarlyWarning
from firedamp.site.alarms import Situation
from firedamp_presentation.sentences import response, sentence
from firedamp_presentation.sentences.english import SENTENCES
from firedamp_presentation.wording import quantity
from firedamp_reporting_api.bodies.alarms import AlarmItem
from tests.support.control_room import ControlRoom, at, drivers
from tests.support.mines import small_site

ROOT = Path(__file__).parents[2]
STAGES = ["alert_grader", "dependency_analyzer", "event_detector", "forecaster", "ingest", "risk_scorer"]
# These answer a sender or write to a terminal or the delivery log. None of their text is a finding.
NOT_STAGES = re.compile(r"/(files|intake|sources|paper|training|replay|candidates|predictors|sender|store)\b")


@pytest.mark.parametrize("code", Code, ids=lambda code: code.name)
def test_every_code_has_a_sentence_with_its_parameters(code):
    fields = [field[1:] for field in Formatter().parse(SENTENCES[code]) if field[1] is not None]
    assert set(fields) == {(name, "", None) for name in code.params}


def test_every_call_of_a_code_gives_its_parameters():
    """A wrong one would otherwise show only when that alarm is first raised."""
    calls = [
        (node.func.attr, {keyword.arg for keyword in node.keywords})
        for path in [*ROOT.glob("services/**/*.py"), *ROOT.glob("shared/**/*.py")]
        if "Code." in (source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and re.fullmatch(r"Code\.[A-Z_]+", ast.unparse(node.func))
    ]
    assert len(calls) > 50
    assert [name for name, given in calls if given != Code[name].params] == []
    with pytest.raises(TypeError, match="SERVICE_DOWN takes"):
        Code.SERVICE_DOWN(name="ingest")


def prose(node):
    """Strings of three words or more, apart from docstrings, errors and log lines."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_logged = isinstance(node, ast.Call) and ast.unparse(node.func).startswith("log.")
    if isinstance(node, ast.Constant) and re.search(r"[A-Za-z]+ [a-z]+ [a-z]+", str(node.value)):
        yield node.value
    elif not (is_docstring or is_logged or isinstance(node, ast.Raise | ast.Assert)):
        for child in ast.iter_child_nodes(node):
            yield from prose(child)


@pytest.mark.parametrize("stage", STAGES)
def test_no_stage_holds_prose(stage):
    package = ROOT / "services" / f"firedamp_{stage}"
    modules = [path for path in package.rglob("*.py") if not NOT_STAGES.search(f"/{path.relative_to(package)}")]
    assert package / "stage.py" in modules
    assert [(path.name, text) for path in modules for text in prose(ast.parse(path.read_text()))] == []
    assert list(prose(ast.parse('what = f"{sensor} is not well"'))) == [" is not well"]


def test_the_alert_grader_loads_no_chart_or_template_code():
    script = "import sys, firedamp_alert_grader.service; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "firedamp_presentation.sentences" in loaded
    assert not {"jinja2", "xlsxwriter", "firedamp_presentation.charts", "firedamp_presentation.sheets"} & set(loaded)


def test_every_situation_has_an_action_and_the_mines_own_has_no_code():
    site = small_site(alarms={"response_plan": {"red": "Ring {4411}."}})
    actions = {situation: response(site, situation) for situation in get_args(Situation)}
    assert actions.pop("red") == {"action": "Ring {4411}.", "action_code": None}
    assert [sentence(it["action_code"]) for it in actions.values()] == [it["action"] for it in actions.values()]


def test_a_stored_reason_is_written_without_the_site_file():
    sensor = small_site().sensors["RETURN"]
    reason = Code.HIGH_WARNING_LIMIT(sensor="{limit}", limit=quantity(1, sensor), value=quantity(1.1000001, sensor))
    stored = decode(encode(reason), Reason)
    assert stored == reason == msgspec.msgpack.decode(msgspec.msgpack.encode(reason), type=Reason)
    assert stored.params["limit"] == {"value": 1.0, "places": 1, "unit": "%CH4"}
    assert sentence(stored) == "{limit} is at or above its warning limit of 1.0 %CH4: it read 1.1 %CH4"


@pytest.mark.parametrize(
    "code",
    [None, Reason("roof_fall", {"metres": 3}), Reason("service_down"), Code.READINGS_LOST(cause=Reason("flood"))],
)
def test_without_a_sentence_for_the_code_the_english_is_shown_and_the_code_is_kept(code):
    room = ControlRoom(small_site())
    room.hear(SystemCondition(key="roof", active=True, what="The roof has fallen", what_code=code, wall_ms=at(0)))
    alarm = room.alarm("system")
    assert (alarm.what, alarm.what_code) == ("The roof has fallen", code)


def test_the_grader_words_what_a_runner_reports():
    down = SystemCondition.of("service/ingest", Code.SERVICE_DOWN(service="ingest"), at(0), active=True)
    assert down.what == "Service down (service: ingest)"
    room = ControlRoom(small_site())
    room.hear(down)
    item = AlarmItem.of("small", decode(encode(room.alarm("system")), Alarm)).model_dump()
    assert item["what"] == "The ingest service is down"
    assert item["what_code"] == {"code": "service_down", "params": {"service": "ingest"}}


def test_codes_stay_in_step_with_lines_that_an_older_scorer_wrote():
    room, causes = ControlRoom(small_site()), drivers(0).causes
    room.hear(EarlyWarning(sensor="RETURN", at_ms=at(0), active=True, reasons=("It rises.",), causes=causes))
    alarm = room.alarm("early_warning")
    assert alarm.why == ("It rises.", causes[0].what, causes[0].action)
    assert [code and code.code for code in alarm.why_codes] == [None, "cause_air_loss", "remedy_air_loss"]
