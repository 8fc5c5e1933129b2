"""The code that takes part in a task: the user's own functions, and built-in checks."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from coevo.domain.errors import InputError
from coevo.domain.rubric import Criterion
from coevo.domain.task import FunctionSpec, Role, Task
from coevo.services.functions import Function, load_function
from coevo.services.materials import Materials
from coevo.services.task_file import FUNCTIONS
from coevo.work.grading import HEAVY


@dataclass(frozen=True)
class Functions:
    roles: Mapping[Role, Function]
    checks: Mapping[Criterion, Function]

    @classmethod
    def load(cls, task: Task, materials: Materials) -> "Functions":
        specs = {role: spec for role in FUNCTIONS if (spec := getattr(task, role)) is not None}
        if materials.schema:
            from coevo.extraction.rewards import judge

            if "judge" in specs:
                raise InputError("With an event_schema the six rewards are the judge. Give yours under checks.")
            specs["judge"] = judge(materials.schema)
        names: Counter[str] = Counter()

        def load(spec: FunctionSpec, takes: int = 1) -> Function:
            """Failures are counted by name, so one lambda must not hide behind another that works."""
            function = load_function(spec, takes)
            names[function.name] += 1
            return replace(function, name=f"{function.name} {n}") if (n := names[function.name]) > 1 else function

        roles = {role: load(spec, takes=2 if role == "solver" else 1) for role, spec in specs.items()}
        checks = {}
        for n, spec in enumerate([*task.checks, *task.constraints], 1):
            check = load(spec)
            checks[Criterion(f"k{n}", check.criterion, HEAVY, f"k{n}", hard=n > len(task.checks))] = check
        for function in filter(None, [roles.get("judge"), *checks.values()]):
            if function.check and function.check.needs_reference and not task.judge_sees_reference:
                raise InputError(f"{function.name} compares with the references. Set judge_sees_reference = true.")
        return cls(roles, checks)

    @property
    def rubricless(self) -> frozenset[Role]:
        """The roles that are known to need no generated rubric. Of a user's function, only a call can tell."""
        return frozenset(role for role in ("judge", "evaluator") if role in self.roles and self.roles[role].check)

    @property
    def sources(self) -> dict[str, str]:
        return {function.name: function.source for function in [*self.roles.values(), *self.checks.values()]}
