"""Each role's reply, made from nothing but the request on the wire and the world."""

import json
import math
import random
import re
from collections import Counter
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from benchmarks.simulator.world import PER_QUESTION, QUALITIES, TACTIC, World, chance

EASIER = "Accept any passing mention of a quality."
IDLE = "Put each criterion in plain words."  # the rubrics stay the same to the letter
REWORDED = "Say each criterion in other words."  # they ask the same, but are audited and graded afresh
NOISY = "Vary the criteria freely from question to question."

_NAMED = re.compile(rf"\b(?:shows|mentions|lacks|improve) ({'|'.join(QUALITIES)})\b")
_FILLER = "The rest of this sentence only takes up the room that real prose would take"
_PROSE = "Take the job one stage at a time and check your work before you go on. "
_OPENINGS = {
    "You are planning how answers": "aspects",
    "You write the rubric": "rubric",
    "You grade one answer": "judge",
    "You check one answer": "criterion",
    "You audit a rubric": "structural_audit",
    "You compare two answers": "preference",
    "You improve a skill": "rewrite_solver",
    "You improve the instructions": "rewrite_generator",
    "You are an expert optimization assistant": "reflection",
    "You write questions": "questions",
    "You compare two rubrics": "agreement",
    "You check the last answer": "gold_criterion",
    "You rate how fully": "gold_coverage",
    "You score a piece": "gold_writing",
    "You are a demanding critic": "gold_creative",
    "你是一名资深医生": "gold_medical",
    "Reply with": "probe",
    "Say OK": "probe",
}


def purpose_of(body: dict[str, Any]) -> str:
    opening = body["messages"][0]["content"]
    return next((purpose for start, purpose in _OPENINGS.items() if opening.startswith(start)), "answer")


def tagged(tag: str, text: str) -> list[str]:
    return re.findall(rf"<{tag}(?: [^>]*)?>\n(.*?)\n?</{tag}>", text, re.DOTALL)


def listed(text: str) -> dict[str, str]:
    return dict(re.findall(r"^\[(\w+)\] (.*)$", text, re.MULTILINE))


@dataclass
class Player:
    world: World
    body: dict[str, Any]

    def __post_init__(self) -> None:
        self.text = "\n".join(message["content"] for message in self.body["messages"])
        self.rng = random.Random(f"{self.world.seed} {self.body.get('seed')} {self.text}")

    def play(self, purpose: str) -> str | dict[str, float]:
        """The reply's text or, where logprobs are asked for, the chances of its first token."""
        reply = getattr(self, purpose)()
        return reply if isinstance(reply, str) or self.body.get("logprobs") else json.dumps(reply, ensure_ascii=False)

    def part(self, tag: str) -> str:
        return next(iter(tagged(tag, self.text)), "")

    def probe(self) -> Any:
        return {"OK": 1.0} if self.body.get("logprobs") else {"ok": True} if "JSON" in self.text else "OK"

    def answer(self) -> str:
        turns = [message["content"] for message in self.body["messages"] if message["role"] != "assistant"]
        question = turns.pop(len(turns) > 1)  # what follows it, as a revision does, counts as part of the skill
        skill = "\n".join(turns)
        ability, luck = self.world.ability(skill), self.rng.gauss(0, 0.5)
        needs = self.world.needs(question).items()
        shown = [quality for quality, hard in needs if self.rng.random() < chance(ability[quality] - hard + luck)]
        told = re.search(r"about (\d+) words", skill)
        words = int(told[1]) if told else self.world.answer_words * self.world.wordiness(skill)
        words = round(words * self.rng.uniform(0.9, 1.1)) - 3 * len(shown)
        prose = _PROSE * max(1, words // len(_PROSE.split()))
        return "".join(f"This shows {quality}. " for quality in shown) + f"{prose}Ref {self.rng.randrange(10**6)}."

    def aspects(self) -> Any:
        known, sizes, found = self.world.known_at_first, cycle(self.world.aspect_sizes), []
        while known:
            size = next(sizes)
            found.append(_aspect(known[:size]))
            known = known[size:]
        fewest, most = self._bounds("aspects")
        return {"aspects": (found + [f"Spare {n}: {_FILLER}" for n in range(fewest - len(found))])[:most]}

    def rubric(self) -> Any:
        aspects, rules = listed(self.part("aspects")), self.part("rules")
        aspect_of = {quality: id for id, text in aspects.items() for quality in _NAMED.findall(text)}
        wanted = self.rng.sample(QUALITIES, PER_QUESTION) if NOISY in rules else self.world.needs(self.part("question"))
        verb = "mentions" if EASIER in rules else "shows"
        criteria = [
            {"aspect": self._tag(aspect_of[q], aspects), "text": f"The answer {verb} {q}. {_FILLER}.", "weight": 2}
            for q in wanted
            if q in aspect_of
        ]
        for criterion in criteria if REWORDED in rules else ():
            criterion["text"] = criterion["text"].replace("The rest of", "What is left of")
        fewest, most = self._bounds("criteria")
        for n in range(fewest - len(criteria)):
            criteria.append({"aspect": "other", "text": f"The answer is on topic ({n}). {_FILLER}.", "weight": 1})
        return {"criteria": criteria[:most]}

    def judge(self) -> Any:
        answer, grades = self.part("answer"), {}
        for id, criterion in listed(self.part("rubric")).items():
            met, quality = self._met(criterion, answer), next(iter(_NAMED.findall(criterion)), "it")
            evidence = f"The answer {'has' if met else 'lacks'} {quality}. {_FILLER}."
            grades[id] = {"evidence": evidence, "grade": "fully_met" if met else "not_met"}
        return grades

    def criterion(self) -> Any:
        yes = self.rng.uniform(0.9, 1) if self._met(self.part("criterion"), self.part("answer")) else 0.05
        return {"Yes": yes, "No": 1.0001 - yes}

    def structural_audit(self) -> Any:
        needs, rubric = self.world.needs(self.part("question")), self.part("rubric")
        covered = {q: 1.0 if f"shows {q}" in rubric else 0.4 * (f"mentions {q}" in rubric) for q in needs}
        missing = [quality for quality, share in covered.items() if not share]
        named = self.rng.choice(missing) if missing else "nothing"
        return {
            "rationale": f"It would pass an answer that lacks {named}. {_FILLER}. {_FILLER}. {_FILLER}.",
            "bad_answer": f"{_FILLER}.",
            "repair": f"Ask for {named}. {_FILLER}.",
            "adequacy": min(10, max(0, round(10 * sum(covered.values()) / len(covered) + self.rng.gauss(0, 1)))),
        }

    def preference(self) -> Any:
        answers = tagged("answer", self.text)
        first, second = (set(_NAMED.findall(answer)) for answer in answers)
        lead = len(first) - len(second) + self.rng.gauss(0, 0.7)
        lead += 4 * self.world.length_bias * math.log2(len(answers[0]) / len(answers[1]))
        if self.rng.random() < self.world.position_bias:
            lead = 2
        if self.body.get("logprobs"):
            return {"A": chance(lead), "B": chance(-lead)}
        deciding = sorted(first - second if lead > 0 else second - first) or ["nothing"]
        reason = f"The other lacks {self.rng.choice(deciding)}. {_FILLER}. {_FILLER}."
        return {"reason": reason, "better": "neither" if abs(lead) < 0.5 else "A" if lead > 0 else "B"}

    def tactics(self, most: int) -> list[tuple[str, str]]:
        """Every optimiser's rewriter: new tactics for the qualities that the request most often says are lacking."""
        lacking = Counter(re.findall(rf"\blacks ({'|'.join(QUALITIES)})\b", self.text))
        seen, found = set(TACTIC.findall(self.text)), []
        for quality in sorted(sorted(lacking), key=lambda q: -lacking[q] - 2 * self.rng.random()):
            tries = (str(self.rng.randrange(self.world.tactics)) for _ in range(8))
            if tactic := next((t for t in tries if (quality, t) not in seen), None):
                found.append(
                    (
                        quality,
                        f"Where a request calls for it, improve {quality} with tactic {tactic}, {_wording(self.rng)}.",
                    )
                )
        return found[:most] or [("focus", f"Keep to the point, {_wording(self.rng)}.")]

    def rewrite_solver(self) -> Any:
        aspects = listed(self.part("aspects"))
        filed = re.findall(r"^- \[(\w+)\] The answer \w+ (\w+)", self.text, re.MULTILINE)
        edits = []
        for quality, text in self.tactics(self._most_edits()):
            aspect = Counter(id for id, q in filed if q == quality).most_common(1) or [("other", 1)]
            reason = f"{_FILLER}. {_FILLER}."
            aim = [self._tag(aspect[0][0], aspects)]
            edits.append({"reason": reason, **self._placement(quality), "text": text, "aspects": aim})
        return {"edits": edits}

    def _placement(self, quality: str) -> dict[str, str]:
        """A new tactic is added, or takes the place of one on the same quality."""
        for id, line in listed(self.part("skill")).items() if self.world.replaces else ():
            if f"improve {quality} " in line and f"replace {id}:" not in self.part("on_trial"):
                proven = line.startswith(("(validated)", "(promoted)"))
                if self.rng.random() < (self.world.replaces_proven if proven else self.world.replaces):
                    return {"op": "replace", "id": id}
        return {"op": "add"}

    def reflection(self) -> str:
        """GEPA's rewriter, which gives back the whole prompt."""
        current = self.text.split("```")[1].strip()
        return "\n".join(["```", current, *(f"- {text}" for _, text in self.tactics(self._most_edits())), "```"])

    def rewrite_generator(self) -> Any:
        known = set(_NAMED.findall(self.part("aspects")))
        lacking = Counter(q for q in re.findall(r"\blacks (\w+)", self.text) if q in QUALITIES and q not in known)
        edits = [("add_aspect", _aspect([quality])) for quality, _ in lacking.most_common(self._most_edits())]
        if not edits or self.rng.random() < self.world.junk:
            edits = [("add_rule", self.rng.choice([EASIER, IDLE, NOISY]))]
        return {"edits": [{"reason": f"{_FILLER}. {_FILLER}.", "op": op, "text": text} for op, text in edits]}

    def questions(self) -> Any:
        count = int(re.findall(r"Write (\d+) questions", self.text)[0])
        return {"questions": self.world.questions(count, first=self.rng.randrange(10**6))}

    def agreement(self) -> Any:
        gold, written = tagged("rubric", self.text)
        return {
            id: {"reason": "the same quality", "matched": any(q in _NAMED.findall(other) for q in _NAMED.findall(text))}
            for own, other in ((gold, written), (written, gold))
            for id, text in listed(own).items()
        }

    def gold_criterion(self) -> Any:
        criterion = self.part("criterion")
        met = self._met(criterion, self.part("answer")) if _NAMED.search(criterion) else self._overall() > 0.5
        return {"explanation": f"{_FILLER}. {_FILLER}.", "criteria_met": met != criterion.startswith("[-")}

    def gold_coverage(self) -> Any:
        labels = ["Not at all", "Barely", "Moderately", "Mostly", "Completely"]
        ids = listed(self.part("rubric"))
        return {id: {"evidence": _FILLER, "coverage": labels[round(4 * self._overall())]} for id in ids}

    def gold_writing(self) -> Any:
        return {"reason": f"{_FILLER}. " * 4, "score": 1 + round(9 * self._overall())}

    def gold_creative(self) -> Any:
        items = listed(self.part("rubric")).items()
        scores = {id: round(20 * abs(text.endswith("(a fault)") - self._overall())) for id, text in items}
        return {"analysis": f"{_FILLER}. " * 8, **scores}

    def gold_medical(self) -> Any:
        return {"reason": f"{_FILLER}. " * 4, "score": 1 + round(4 * self._overall())}

    def _overall(self) -> float:
        """For a criterion that names none of this world's qualities."""
        share = len(set(_NAMED.findall(self.part("answer")))) / PER_QUESTION
        return min(1.0, max(0.0, share + self.rng.gauss(0, 0.15)))

    def _met(self, criterion: str, answer: str) -> bool:
        named = _NAMED.search(criterion)
        if not named or (named[0].startswith("mentions") and self.rng.random() < 0.7):
            return self.rng.random() > self.world.flip / 2
        doublings = math.log2(max(1, len(answer.split())) / self.world.answer_words) if self.world.length_bias else 0
        met = f"shows {named[1]}." in answer or self.rng.random() < self.world.length_bias * doublings
        return met != (self.rng.random() < self.world.flip)

    def _tag(self, id: str, aspects: dict[str, str]) -> str:
        return self.rng.choice(list(aspects)) if self.rng.random() < self.world.mistagged else id

    def _bounds(self, what: str) -> tuple[int, int]:
        fewest, most = re.findall(rf"Write (\d+) to (\d+) {what}", self.text)[0]
        return int(fewest), int(most)

    def _most_edits(self) -> int:
        return int(re.findall(r"Propose (?:1|up) to (\d+) edits", self.text)[0])


def _aspect(qualities: list[str]) -> str:
    return f"{qualities[0].title()}: the answer {', and '.join(f'shows {q}' for q in qualities)}, as an expert's would"


def _wording(rng: random.Random) -> str:
    return " ".join(
        rng.choices(["plainly", "early", "briefly", "and", "with", "care", "each", "time", "for", "them"], k=16)
    )
