"""The Modbus source against modbus-serial's server."""

import pytest

from firedamp.errors import InputError
from firedamp.schemas.frames import Quality
from firedamp.site.protocols import ModbusRegister
from firedamp_ingest.intake import connections
from firedamp_ingest.sources.modbus import poller
from firedamp_ingest.sources.modbus.registers import plan_blocks
from tests.support.live import eventually, free_port, live, standing_alarms
from tests.support.peers import METHANE, NodePeer, running, site_text, site_with

ANY = {"subsystem": "operation"}


@pytest.fixture
def plc():
    port = free_port()
    with NodePeer("modbus", port) as peer:
        peer.address = {"host": "127.0.0.1", "port": port}
        yield peer


def site_of(plc, registers, **device):
    return site_with(dict.fromkeys(registers, ANY), modbus=[plc.address | device | {"registers": registers}])


def test_every_table_type_and_order(plc):
    # As a float32, 1.3 is 3F A6 66 66.
    holding = [130, 0xFFFB, 0x3FA6, 0x6666, 0x3FA6, 0xA63F, 0x6666, 0xA63F, 0xFFFE, 0x7960, 0x8000, 0x7FC0, 0]
    plc.ask({"holding": dict(enumerate(holding)), "input": {0: 1200}, "coil": {9: True}, "discrete": {9: False}})
    real = {"type": "float32"}
    cases = {
        "scaled": ({"address": 0, "scale": 0.01}, 1.3),
        "signed": ({"address": 1}, -5),
        "unsigned": ({"address": 1, "type": "uint16"}, 65531),
        "ABCD": ({"address": 2, **real}, 1.3),
        "CDAB": ({"address": 3, "order": "CDAB", **real}, 1.3),
        "BADC": ({"address": 5, "order": "BADC", **real}, 1.3),
        "DCBA": ({"address": 6, "order": "DCBA", **real}, 1.3),
        "long": ({"address": 8, "type": "int32"}, -100_000),
        "unsigned long": ({"address": 8, "type": "uint32"}, 2**32 - 100_000),
        "set bit": ({"address": 0, "bit": 7}, 1),
        "clear bit": ({"address": 0, "bit": 0}, 0),
        "4 to 20 mA": ({"address": 0, "table": "input", "scale": 0.0025, "offset": -1}, 2),
        "coil": ({"address": 9, "table": "coil"}, 1),
        "discrete": ({"address": 9, "table": "discrete"}, 0),
        "code": ({"address": 10, "fault_codes": [-32768]}, None),
        "code without its sign": ({"address": 10, "scale": 0.01, "fault_codes": [0x8000]}, None),
        "not a number": ({"address": 11, **real}, None),
    }
    with running(site_of(plc, {name: register for name, (register, _) in cases.items()})) as [link]:
        for name, (_, value) in cases.items():
            link.shows(name, value, Quality.UNREADABLE if value is None else Quality.GOOD)
        assert link.shows("scaled", 1.3).raw == 130
        assert link.readings("scaled")[0][1] >= 1.3


def test_requests_are_few_and_within_the_protocols_limits():
    registers = {f"F{it}": ModbusRegister(address=2 * it, type="float32") for it in range(130)}
    registers |= {f"C{it}": ModbusRegister(address=it, table="coil") for it in (0, 1999, 2000)}
    planned = [(it.table, it.address, it.count) for it in plan_blocks(registers)]
    assert planned == [
        ("coil", 0, 2000),
        ("coil", 2000, 1),
        ("holding", 0, 124),
        ("holding", 124, 124),
        ("holding", 248, 12),
    ]


@pytest.mark.parametrize(("bad", "problem"), [({}, "has no such address"), ({5: "mute"}, "does not answer")])
def test_one_bad_register_costs_one_sensor(plc, monkeypatch, bad, problem):
    monkeypatch.setattr(poller, "RETRY_S", 2)
    plc.ask({"holding": {it: it for it in range(8) if it != 5} | bad})
    with running(site_of(plc, {f"S{it}": {"address": it} for it in range(8)}, timeout_s=0.3)) as [link]:
        assert problem in link.shows("S5", None, Quality.UNREADABLE).problem
        for it in (0, 1, 2, 3, 4, 6, 7):
            link.shows(f"S{it}", it)
        plc.ask({"holding": {5: 55}})
        link.shows("S5", 55)


def test_a_unit_that_never_answers_is_a_dead_device(plc):
    with running(site_of(plc, {"A": {"address": 0}, "B": {"address": 1}}, unit=2, timeout_s=0.1)) as [link]:
        assert "unit 2 does not answer" in eventually(lambda: link.failures)[0]
        assert not link.sent


def test_a_dead_device_costs_only_its_meters_and_gas_alarms_after_its_restart(plc, tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "RECONNECT_S", 0.2)
    register, port = {"address": 100, "type": "int16", "scale": 0.01}, free_port()
    devices = [
        plc.address | {"unit": 1, "registers": {"FACE": register}},
        {"host": "127.0.0.1", "port": port, "registers": {"RETURN": register}},
    ]
    text = (
        site_text({"FACE": METHANE | {"changes_only": True}, "RETURN": METHANE}, modbus=devices) + "silent_after_s: 3"
    )
    with NodePeer("modbus", port) as other:
        plc.ask({"holding": {100: 30}})
        other.ask({"holding": {100: 140}})
        with live(tmp_path, "ingest", "alert-grader", "reporting-api", sites=[text]) as mine:
            eventually(lambda: ("limit", "RETURN") in standing_alarms(mine, "pit"))
            plc.kill()
            eventually(lambda: ("sensor_fault", "FACE") in standing_alarms(mine, "pit"))
            assert ("sensor_fault", "RETURN") not in standing_alarms(mine, "pit")
            plc.start().ask({"holding": {100: 130}})
            eventually(lambda: ("limit", "FACE") in standing_alarms(mine, "pit"))


@pytest.mark.parametrize(
    ("registers", "cause"),
    [
        ([{"FACT": {"address": 1}}], "Did you mean 'FACE'"),
        ([{"FACE": {"address": 400_001}}], "address"),
        ([{"FACE": {"address": 65535, "type": "float32"}}], "next address"),
        ([{"FACE": {"address": 1, "bit": 16}}], "no bit 16"),
        ([{"FACE": {"address": 1, "table": "coil", "type": "int16"}}], "single bits"),
        ([{"FACE": {"address": 1, "scale": 0}}], "scale of 0"),
        ([{"FACE": {"address": 1}}] * 2, "listed twice"),
    ],
)
def test_mistakes_are_refused_when_the_file_is_published(registers, cause):
    with pytest.raises(InputError, match=rf"line \d+.*{cause}"):
        site_with({"FACE": METHANE}, modbus=[{"host": "127.0.0.1", "registers": it} for it in registers])
