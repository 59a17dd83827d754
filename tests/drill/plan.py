"""Which faults strike when. All of it follows from the seed."""

import random
from dataclasses import dataclass

from firedamp_cli.services import SERVICES, STAGE_SERVICES

SITES = ("north", "south", "east", "west")  # two in each of two partitions
SERVERS = ("kafka", "postgres", "redis")
DOUBLED_AT_FIRST = ("event-detector",)
MOST_DOUBLED = 3
FAULTS_PER_ROUND = 4

# In the order in which the faults of a round strike. They end in the opposite order, so servers are back first.
ORDER = (
    *("change limit", "change model", "repeat readings", "repeat messages", "malformed messages"),
    *("scale up", "scale down", "full disk", "zombie", "kill", "freeze", "cut connections"),
    *("refuse writes", "restart redis", "restart postgres", "restart kafka"),
)
SERVICES_DECK = (*(kind for kind in ORDER if kind != "full disk"), "kill", "kill", "freeze", "cut connections")
ONE_PROCESS_DECK = (*ORDER[:5], "kill", "kill", "freeze", "full disk", "full disk")


@dataclass(frozen=True)
class Fault:
    kind: str
    target: str  # a site, a service or a server; a round has each target at most once
    seed: int

    def dice(self):
        return random.Random(self.seed)

    def __str__(self):
        return self.kind if self.target in self.kind else f"{self.kind} ({self.target})"


def draw_rounds(count, seed, one_process, only=None):
    """Kinds are dealt from a shuffled deck, so each comes up once before any comes up again."""
    dice, deck, rounds, doubled = random.Random(seed), [], [], set(DOUBLED_AT_FIRST)
    cards = [kind for kind in (ONE_PROCESS_DECK if one_process else SERVICES_DECK) if only in (None, kind)]
    while count and cards:
        faults = {}
        if len(deck) < FAULTS_PER_ROUND:
            deck += dice.sample(cards, len(cards))
        steady = set(doubled)
        for kind in list(deck):
            free = [target for target in _targets(kind, doubled, steady, one_process) if target not in faults]
            if free and len(faults) < min(count, FAULTS_PER_ROUND) and _goes_with(kind, faults.values()):
                deck.remove(kind)
                target = dice.choice(free)
                faults[target] = Fault(kind, target, dice.getrandbits(32))
                doubled ^= {target} if kind.startswith("scale") else set()
        if not faults:
            deck.clear()
            continue
        count -= len(faults)
        rounds.append(sorted(faults.values(), key=lambda fault: ORDER.index(fault.kind)))
    return rounds


def _goes_with(kind, faults):
    """A zombie does harm only if its successor can get ahead of it."""
    kinds = {kind, *(fault.kind for fault in faults)}
    return "zombie" not in kinds or not kinds & {
        "cut connections",
        "refuse writes",
        "restart postgres",
        "restart kafka",
    }


def _targets(kind, doubled, steady, one_process):
    """`steady` are the services that had two replicas before this round."""
    match kind.split():
        case ["change", _] | ["repeat", "readings"]:
            return SITES
        case [_, "messages"]:
            return ["received", "readings", "signals"]
        case ["scale", "up"]:
            return [name for name in SERVICES if name not in doubled and len(doubled) < MOST_DOUBLED]
        case ["scale", "down"]:
            return sorted(steady) if len(doubled) > 1 else []
        case ["zombie"]:
            return sorted(steady.intersection(STAGE_SERVICES))
        case ["kill" | "freeze"]:
            return ["run"] if one_process else list(SERVICES)
        case ["cut", _]:
            return [f"{name} to {server}" for name in (*SERVICES, "all", "all") for server in SERVERS]
        case ["restart", server]:
            return [server]
    return ["run" if one_process else "postgres"]
