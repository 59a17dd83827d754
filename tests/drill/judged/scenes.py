"""The judged part of the drill. Each scene has a deployment of its own, so that one failure does not cause the next."""

import time
from contextlib import ExitStack, closing, contextmanager

from tests.drill.judged.deployment import ALARM_PATH, deployed
from tests.drill.judged.mines import CLEAN, SILENT_AFTER_S, SPARE, ChangesMine, LaggingMine, Mine, OpcUaMine
from tests.drill.judged.shift import Shift
from tests.support.servers import Servers, own_servers

DURING_THE_FAULT = {"RISING": 3.0, "FALLING": CLEAN}


@contextmanager
def _amid_gas(shift):
    """Two acknowledged alarms stand before the fault. After it one doubles, and the other comes back."""
    shift.wait_for_green()
    shift.read(STANDING=1.6, FALLING=2.0)
    shift.settle()
    shift.acknowledge()
    yield shift.deployment
    shift.read(STANDING=3.4, FALLING=3.5)
    shift.settle()


def restore_on_old_topics(shift):
    with _amid_gas(shift) as deployment:
        deployment.command("backup", "mine.backup")
        # The topics now get messages whose numbers the restored stages have not used.
        for mine in shift.mines:
            deployment.ask(
                "PATCH", f"/v1/sites/{mine.name}/sensors/{SPARE}/limits", {"warning": 0.6, "reason": "Drill"}
            )
        shift.read(**{SPARE: 0.8})
        shift.read(**{SPARE: CLEAN})
        shift.wait_for_off_delay()
        with shift.outage():
            deployment.kill(*ALARM_PATH)
            shift.read(**DURING_THE_FAULT)
            deployment.restore("mine.backup")
            shift.wait_for_off_delay()
            deployment.start(*ALARM_PATH)


def restore_on_new_topics(shift):
    with _amid_gas(shift) as deployment:
        deployment.command("backup", "mine.backup")
        with shift.outage():
            deployment.kill(*ALARM_PATH)
            shift.read(**DURING_THE_FAULT)
            deployment.delete_topics()
            deployment.restore("mine.backup")
            shift.wait_for_off_delay()
            deployment.start(*ALARM_PATH)


def expired_topics(shift):
    with _amid_gas(shift) as deployment, shift.outage():
        deployment.kill("alert-grader")
        shift.read(**DURING_THE_FAULT)
        deployment.kill("event-detector")
        shift.read(PULSE=2.2)
        shift.read(PULSE=CLEAN)
        shift.wait_for_off_delay()
        deployment.expire("readings", "signals")
        deployment.start("event-detector", "alert-grader")
    shift.expect_in_register("PULSE", 2.2)


def deleted_topics(shift):
    with _amid_gas(shift) as deployment, shift.outage():
        deployment.delete_topics()
        shift.read(**DURING_THE_FAULT)


def empty_kafka(shift):
    with _amid_gas(shift) as deployment, shift.outage():
        deployment.servers("remove", "kafka")
        shift.read(**DURING_THE_FAULT)
        deployment.servers("start", "kafka")


def lost_broker(shift):
    with _amid_gas(shift) as deployment, shift.outage():
        deployment.servers("kill", lost := deployment.leading_broker())
        shift.read(**DURING_THE_FAULT)
    deployment.servers("start", lost)


def _second_gas_event(shift):
    """Then the gateways die in clean air, and no site may stay green."""
    for value in (2.0, 3.5):
        shift.read(RISING=value)
        shift.settle()
        shift.acknowledge()
        shift.read(RISING=CLEAN)
        shift.wait_for_off_delay()
        shift.settle()
    for mine in shift.mines:
        mine.alive = False
    time.sleep(SILENT_AFTER_S)
    shift.settle()


def skewed_clocks(shift):
    time.sleep(3)
    _second_gas_event(shift)


def sources(shift):
    shift.wait_for_green()
    _second_gas_event(shift)


def _skewed_mines():
    started_s, glitches = time.time(), iter([0, 0, 290])
    yield Mine("ahead", lambda now_s: now_s + 3600)
    yield Mine("slightly-ahead", lambda now_s: now_s + 200)
    yield Mine("behind", lambda now_s: now_s - 3600)
    yield Mine("frozen", lambda _: started_s)
    yield Mine("glitch", lambda now_s: now_s + next(glitches, 0))


def _usual_mines():
    yield from (Mine("http"), ChangesMine("changes"), OpcUaMine("opcua"))


def _odd_mines():
    yield from (*_usual_mines(), LaggingMine("lagging"), Mine("uncertain", quality="uncertain"))


SCENES = {
    "skewed clocks": (skewed_clocks, _skewed_mines, 1),
    "sources": (sources, _odd_mines, 1),
    "restore on old topics": (restore_on_old_topics, _usual_mines, 1),
    "restore on new topics": (restore_on_new_topics, _usual_mines, 1),
    "expired topics": (expired_topics, _usual_mines, 1),
    "deleted topics": (deleted_topics, _usual_mines, 1),
    "empty kafka": (empty_kafka, _usual_mines, 1),
    "lost broker": (lost_broker, _usual_mines, 3),
}


def play(name, folder, product, untimed):
    """What the judge found, and the shift that it judged."""
    scene, make_mines, brokers = SCENES[name]
    with ExitStack() as cleanup:
        servers = cleanup.enter_context(_servers(brokers))
        mines = [cleanup.enter_context(closing(mine)) for mine in make_mines()]
        deployment = cleanup.enter_context(
            deployed(folder, product, servers, {it.name: it.site_text() for it in mines})
        )
        shift, started_s = Shift(deployment, mines, untimed), time.time()
        with shift.running():
            scene(shift)
        for mine in mines:
            seen = sorted([*mine.story.frames, *mine.story.actions, *mine.horns, *mine.looks], key=lambda it: it.at_s)
            (folder / f"{mine.name}.txt").write_text("".join(f"{it.at_s - started_s:5.1f} {it}\n" for it in seen))
        return shift.judge(started_s), shift


@contextmanager
def _servers(brokers):
    """More brokers are another cluster, which takes the ports of the usual one for a while."""
    usual = own_servers()
    if brokers == 1:
        usual("start")
        yield usual
        return
    usual("remove")
    cluster = Servers(usual.port, brokers)
    try:
        cluster("start")
        yield cluster
    finally:
        cluster("remove")
