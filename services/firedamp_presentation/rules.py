"""How often each of the mine's rules fired."""

from collections.abc import Sequence
from typing import NamedTuple

from firedamp.schemas.advisories import Advisory
from firedamp.site import Site
from firedamp.site.rules import Rule
from firedamp_presentation.wording import counted, duration


class RuleTally(NamedTuple):
    rule: Rule
    fired: int
    standing_ms: int
    blind_ms: int  # in which it could not have fired

    @property
    def sentence(self) -> str:
        blind = f" It was blind for {duration(self.blind_ms)}." if self.blind_ms else ""
        return f"The rule '{self.rule.name}' would have fired {counted(self.fired, 'time')}.{blind}"


def tally_rules(site: Site, ended: Sequence[Advisory]) -> list[RuleTally]:
    def lengths_ms(rule: Rule, blind: bool) -> list[int]:
        return [it.at_ms - it.start_ms for it in ended if (it.name, it.blind_only) == (rule.name, blind)]

    tallies = []
    for rule in site.rules:
        fired_ms, blind_ms = lengths_ms(rule, False), lengths_ms(rule, True)
        tallies.append(RuleTally(rule, len(fired_ms), sum(fired_ms), sum(blind_ms)))
    return tallies
