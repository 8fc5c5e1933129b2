"""What one node hands to the next. None of it is stored: the journal can make it all again."""

from dataclasses import dataclass, field

from coevo.domain.audits import Findings
from coevo.domain.decision import Decision
from coevo.domain.edits import Candidate
from coevo.domain.rubric import Rollout
from coevo.domain.skill import Skill


@dataclass(frozen=True)
class Proposal:
    candidate: Candidate
    why_none: str = ""

    @classmethod
    def none(cls, skill: Skill, why: str) -> "Proposal":
        return cls(Candidate(skill, ()), why)

    @property
    def refusal(self) -> Decision | None:
        """The decision, if there is nothing to try."""
        if self.candidate.changed:
            return None
        reasons = "; ".join(dict.fromkeys(edit.refused for edit in self.candidate.edits))
        return Decision(False, self.why_none or f"every edit was refused: {reasons}")


@dataclass
class State:
    batch: list[Rollout] = field(default_factory=list)
    findings: Findings = field(default_factory=Findings)
    proposal: Proposal = field(default_factory=lambda: Proposal.none(Skill(), ""))
