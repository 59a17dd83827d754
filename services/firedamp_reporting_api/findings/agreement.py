"""How often the people who signed findings agreed with Firedamp's cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from pydantic import BaseModel, Field

from firedamp.findings import SETTLED, Finding


class CauseAgreement(BaseModel):
    suggested: str
    compared: int
    agreed: int
    instead: dict[str, int] = Field(description="The causes that the others were given, the commonest first.")


class Agreement(BaseModel):
    """Over the current findings that are signed or confirmed."""

    compared: int = Field(description="Findings for which Firedamp had named a cause.")
    agreed: int
    without_suggestion: int = Field(description="Findings for which it had named none.")
    causes: list[CauseAgreement]


def agreement_of(findings: Iterable[Finding]) -> Agreement:
    settled = [finding for finding in findings if finding.status in SETTLED]
    by_suggestion = defaultdict(list)
    for finding in settled:
        if finding.suggested and finding.agrees is not None:
            by_suggestion[finding.suggested].append(finding)
    causes = [
        CauseAgreement(
            suggested=suggested,
            compared=len(own),
            agreed=sum(bool(it.agrees) for it in own),
            instead=dict(Counter(it.cause for it in own if not it.agrees).most_common()),
        )
        for suggested, own in sorted(by_suggestion.items(), key=lambda item: (-len(item[1]), item[0]))
    ]
    compared, agreed = sum(it.compared for it in causes), sum(it.agreed for it in causes)
    return Agreement(compared=compared, agreed=agreed, without_suggestion=len(settled) - compared, causes=causes)
