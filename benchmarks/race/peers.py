"""The real gepa package, and the rule of accepting every edit. Their metric is the seed generator's rubrics."""

import http.client
import json
import re
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle, islice
from typing import Any

from gepa import optimize_anything as gepa
from gepa.strategies.proposal_sampling import IndependentSampling

from benchmarks.race.track import SEED_SKILL, Track
from benchmarks.race.worlds import QUESTIONS
from benchmarks.simulator import DESCRIPTION
from coevo.domain.question import Question
from coevo.domain.rubric import Criterion, Rubric
from coevo.domain.skill import parse_generator
from coevo.domain.task import Task
from coevo.services.materials import load_materials
from coevo.work.grading import standing_criteria
from coevo.work.prompts import Prompts

_IN_FLIGHT = 64


class Metric:
    """An answer and its grading, with coevo's own prompts, on a client as thin as can be."""

    def __init__(self, track: Track, true_metric: bool) -> None:
        self.track, self.true_metric = track, true_metric
        task = Task(description=DESCRIPTION)
        materials = load_materials(task)
        self._prompts, self._standing = Prompts(materials, DESCRIPTION), standing_criteria(task, materials.guards)
        self._seeds, self._local = count(), threading.local()
        self._rubrics: dict[str, Rubric] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._generator = parse_generator(materials.generator_seed)
        shown = [Question.of(text) for text in track.endpoint.world.questions(6)]
        drawn = {} if true_metric else self._json("aspects", questions=shown, room=1500, fewest=12, most=24)
        for n, aspect in enumerate(drawn.get("aspects", [])):
            self._generator = self._generator.with_bullet(f"a{100 + n}", aspect)

    def __call__(self, candidate: str, example: str) -> tuple[float, dict[str, str]]:
        answer = self.ask([{"role": "system", "content": candidate}, {"role": "user", "content": example}])
        rubric = self._rubric(example)
        grades = self._json("judge", question=Question.of(example), answer=answer, criteria=rubric, reference="")
        missed = [c for c in rubric if grades[c.id]["grade"] != "fully_met"]
        feedback = "\n".join(f"- Not met: {c.text} Found: {grades[c.id]['evidence']}" for c in missed)
        score = 1 - sum(c.weight for c in missed) / sum(c.weight for c in rubric)
        return score, {"question": example, "answer": answer, "feedback": feedback}

    def ask(self, messages: list[dict[str, str]]) -> str:
        body = {"model": "simulated", "messages": messages, "seed": next(self._seeds)}
        reply = self._post(body) if self.track.over_http else self.track.endpoint.complete(body)
        return str(reply["choices"][0]["message"]["content"])

    def _post(self, body: dict[str, Any]) -> Any:
        if not hasattr(self._local, "connection"):
            self._local.connection = http.client.HTTPConnection("127.0.0.1", self.track.endpoint.port)
        self._local.connection.request("POST", "/v1/chat/completions", json.dumps(body).encode())
        return json.load(self._local.connection.getresponse())

    def _json(self, purpose: str, **values: Any) -> Any:
        return json.loads(self.ask(self._prompts.messages(purpose, standing=self._standing, **values)))

    def _rubric(self, question: str) -> Rubric:
        with self._locks[question]:
            if question not in self._rubrics:
                self._rubrics[question] = self._true_rubric(question) if self.true_metric else self._written(question)
        return self._rubrics[question]

    def _true_rubric(self, question: str) -> Rubric:
        return tuple(Criterion(q, f"The answer shows {q}.") for q in self.track.endpoint.world.needs(question))

    def _written(self, question: str) -> Rubric:
        found = self._json("rubric", generator=self._generator, question=Question.of(question), fewest=4, most=8)
        return (*(Criterion(f"c{n}", c["text"], c["weight"]) for n, c in enumerate(found["criteria"])), *self._standing)


class _Reflection:
    def __init__(self, metric: Metric) -> None:
        self._metric = metric

    def __call__(self, prompt: str | list[dict[str, str]]) -> str:
        return self._metric.ask([{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt)

    def batch_complete(self, prompts: list[Any]) -> list[str]:
        with ThreadPoolExecutor(_IN_FLIGHT if self._metric.track.over_http else 1) as pool:
            return list(pool.map(self, prompts))


class _Quiet:
    def log(self, message: str) -> None: ...


def _objective(edits: int) -> str:
    return f"{DESCRIPTION} Propose 1 to {edits} edits."


def run_gepa(
    track: Track, batch: int, validation: int, edits: int, proposals: int = 1, true_metric: bool = False
) -> None:
    metric, questions = Metric(track, true_metric), track.endpoint.world.questions(QUESTIONS)

    def out_of_tokens(state: Any) -> bool:
        scores = state.program_full_scores_val_set
        track.would_return(*state.program_candidates[scores.index(max(scores))].values())
        return track.tokens >= track.budget

    engine = gepa.EngineConfig(
        seed=track.endpoint.world.seed,
        parallel=track.over_http,
        max_workers=_IN_FLIGHT,
        track_best_outputs=False,
        sampling_strategy=IndependentSampling(proposals) if proposals > 1 else None,
    )
    gepa.optimize_anything(
        SEED_SKILL,
        evaluator=lambda candidate, example: metric(candidate, example),
        # About as few as coevo's trial uses, since a rubric costs a call.
        dataset=questions[validation : validation + 64],
        valset=questions[:validation],
        objective=_objective(edits),
        config=gepa.GEPAConfig(
            engine=engine,
            reflection=gepa.ReflectionConfig(reflection_lm=_Reflection(metric), reflection_minibatch_size=batch),
            tracking=gepa.TrackingConfig(logger=_Quiet()),
            stop_callbacks=out_of_tokens,
        ),
    )


def accept_every_edit(track: Track, edits: int, batch: int = 8) -> None:
    metric, skill = Metric(track, true_metric=False), SEED_SKILL
    questions = cycle(track.endpoint.world.questions(64))
    while track.tokens < track.budget:
        evidence = json.dumps([metric(skill, question)[1] for question in islice(questions, batch)])
        request = f"You are an expert optimization assistant. {_objective(edits)}\n```\n{skill}\n```\n{evidence}"
        skill = re.sub(r"\A```\n|\n```\Z", "", metric.ask([{"role": "user", "content": request}]))
        track.would_return(skill)
