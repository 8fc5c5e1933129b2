"""Everything that a job is made from, read and checked before anything is spent."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from hashlib import file_digest
from pathlib import Path
from typing import Any

from coevo.domain.errors import InputError
from coevo.domain.events import Listener
from coevo.domain.question import Example
from coevo.domain.skill import Skill, parse_generator, parse_skill
from coevo.domain.task import Budget, Role, Task
from coevo.domain.text import fingerprint
from coevo.services import task_file
from coevo.services.data import Source, fitting_columns, read_examples
from coevo.services.functions import storable
from coevo.services.materials import Materials, load_materials
from coevo.services.models.journal import Journal
from coevo.services.models.roster import check_models, open_roster
from coevo.services.store.calls import Spend
from coevo.services.store.database import Store
from coevo.services.store.tables import RunRow, VersionRow, from_json
from coevo.work.crew import Crew
from coevo.work.own_functions import Functions
from coevo.work.preflight import preflight

_KEPT_BY_A_RUN = sorted({*task_file.PATHS, "skill_text", "guards", "short_prompts", "attempts"} - {"data"})


@dataclass(frozen=True)
class Provenance:
    """Where a run's inputs came from, so that a resume can name what has changed."""

    task_file: Path | None
    standing: dict[str, Any]  # what the file and the environment said
    files: dict[str, str]  # fingerprints, by path
    functions: dict[str, str]  # fingerprints, by name


@dataclass(frozen=True)
class Setup:
    task: Task
    materials: Materials
    functions: Functions
    origin: Provenance
    generator: Skill  # the seed, or a run's latest
    run_id: str | None = None

    @classmethod
    def from_settings(cls, file: Path | None, flags: Mapping[str, Any]) -> "Setup":
        standing = task_file.standing_settings(file)
        task = task_file.build_task(task_file.overridden(standing, task_file.anchored(flags, Path.cwd())))
        materials = load_materials(task)
        functions = Functions.load(task, materials)
        parse_skill(materials.solver_seed)
        origin = Provenance(file and file.resolve(), standing, file_fingerprints(task), functions.sources)
        return cls(task, materials, functions, origin, parse_generator(materials.generator_seed))

    @classmethod
    def from_run(cls, store: Store, row: RunRow, settings: Mapping[str, Any]) -> "Setup":
        task, materials = task_file.build_task(settings), from_json(Materials, row.materials)
        versions = store.rows(VersionRow, run_id=row.run_id, kind="generator", version=row.progress["generator"])
        generator = from_json(Skill, versions[0].skill) if versions else parse_generator(materials.generator_seed)
        return cls(
            task, materials, Functions.load(task, materials), from_json(Provenance, row.origin), generator, row.run_id
        )

    @classmethod
    def find(
        cls, store: Path, run: str | None, file: Path | None, flags: Mapping[str, Any], unused: Sequence[Role] = ()
    ) -> "Setup":
        """For a job beside the runs: from a task file or a description if there is one, or else from a run."""
        if run and file:
            raise InputError("Name a run or a task file, not both.")
        if run is None and (file or flags.get("description")):
            return cls.from_settings(file, flags)
        for name in (name for name in _KEPT_BY_A_RUN if flags.get(name) is not None):
            raise InputError(f"A run keeps the {name} that it began with. To use another, name a task file.")
        with Store(store, read_only=True) as opened:
            row = opened.run(run)
            needed = {name: value for name, value in row.task.items() if name not in unused}
            stored = task_file.merged(needed, task_file.standing_settings(None)) | {"budget": Budget().model_dump()}
            return cls.from_run(opened, row, task_file.overridden(stored, task_file.anchored(flags, Path.cwd())))

    def examples(self) -> list[Example]:
        if self.task.data is None:
            raise InputError("There are no questions. Give --data FILE, or data in the task file.")
        examples = read_examples(self.task.data, self.task.columns)
        if schema := self.materials.schema:
            from coevo.services.data.labels import with_checked_labels

            return with_checked_labels(examples, schema)
        return examples

    def reading(self, source: Source, named: Mapping[str, Any]) -> "Setup":
        """For another file than the task's own, which need not have the columns that the task names."""
        return self.with_task(columns=fitting_columns(source, self.task.columns, dict(named.get("columns", {}))))

    def modelled(self, roles: Iterable[Role]) -> list[Role]:
        return [role for role in dict.fromkeys(roles) if role not in self.functions.roles]

    def job_id(self, kind: str) -> str:
        """The same for the same work, so that repeating a command resumes it."""
        return f"{kind}-{fingerprint([self.task.description, self.task.seed])[:12]}"

    def with_task(self, **changes: Any) -> "Setup":
        return replace(self, task=self.task.model_copy(update=changes))

    @asynccontextmanager
    async def crew(self, journal: Journal, roles: Sequence[Role], examples: Iterable[Example]) -> AsyncIterator[Crew]:
        references = {example.question.id: example.reference for example in examples if example.reference}
        async with open_roster(roles, journal) as roster:
            await preflight(roster, self.task)
            yield Crew(self.task, self.materials, self.functions, roster, journal, references)

    @asynccontextmanager
    async def job(
        self, store: Path, job: str, listener: Listener, roles: Iterable[Role], examples: Iterable[Example] = ()
    ) -> AsyncIterator[Crew]:
        """A job beside the runs. It has the same journal, so it too never pays twice."""
        roles = self.modelled(roles)
        check_models(self.task, roles)
        with Store(store, create=True) as opened, opened.driving(job):
            journal = Journal(opened, job, self.task, listener)
            journal.meter.spent = Spend()  # earlier commands share the journal, but not this one's cap or bill
            async with self.crew(journal, roles, examples) as crew:
                yield crew


def stored_settings(task: Task) -> dict[str, Any]:
    functions: dict[str, Any] = {name: storable(spec) for name in task_file.FUNCTIONS if (spec := getattr(task, name))}
    functions |= {name: [storable(spec) for spec in getattr(task, name)] for name in task_file.FUNCTION_LISTS}
    unstored = {*functions, *([] if isinstance(task.data, Path) else ["data"])}
    return task.model_dump(mode="json", exclude_unset=True, exclude=unstored) | functions


def file_fingerprints(task: Task) -> dict[str, str]:
    paths = [path for name in task_file.PATHS if isinstance(path := getattr(task, name), Path)]
    found = {}
    for file in (file for path in paths for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file()):
        with file.open("rb") as opened:
            found[str(file)] = file_digest(opened, "sha256").hexdigest()
    return found
