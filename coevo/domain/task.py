"""A task's settings: what a task file, the flags and `coevo.evolve` all take."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from coevo.domain.columns import Columns

Role = Literal["solver", "generator", "judge", "structural_auditor", "contrastive_auditor", "rewriter", "evaluator"]
ROLES: tuple[Role, ...] = get_args(Role)
MethodName = Literal[
    "coevo", "decoevo", "solver-only", "score-coupled",
    "no-structural", "no-contrastive", "sighted-auditor", "weighted-sum",
]  # fmt: skip
MAIN_METHODS: tuple[MethodName, ...] = ("coevo", "decoevo", "solver-only", "score-coupled")
LOCAL, LITELLM = "local:", "litellm:"  # a model's name that starts so says how it is reached
OPENAI_URL = "https://api.openai.com/v1"

# "file.py:function", "module:function", a function, or a built-in check: {use = "length", ...its arguments}.
FunctionSpec = str | dict[str, Any] | Callable[..., Any]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50_000)]
Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]


def _base_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.username or parts.query:
        raise ValueError("must hold no credentials and no query; name the key's variable in api_key_env")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must look like http://127.0.0.1:8000/v1")
    return url.rstrip("/").removesuffix("/chat/completions")


def _variable_name(name: str) -> str:
    if not name.isidentifier() or (len(name) > 30 and not name.isupper()):
        raise ValueError("must be the name of an environment variable, not the key itself")
    return name


Url = Annotated[str, AfterValidator(_base_url)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Model(Settings):
    name: str = ""
    base_url: Url | None = None
    replicas: tuple[Url, ...] = ()
    api_key_env: Annotated[str, AfterValidator(_variable_name)] | None = None
    max_tokens: Count | None = None
    keep_cut_off: bool = False
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Share | None = None
    extra_body: dict[str, Any] = {}
    timeout: Annotated[float, Field(gt=0)] = 300
    outage: Annotated[float, Field(ge=0)] = 300
    requests_per_minute: Count | None = None
    tokens_per_minute: Count | None = None
    input_price: Annotated[float, Field(ge=0)] | None = None
    output_price: Annotated[float, Field(ge=0)] | None = None

    @model_validator(mode="after")
    def _extra_body_keeps_clear(self) -> "Model":
        ours = {"model", "messages", "n", "stream", "max_tokens", "max_completion_tokens", "api_key"}
        if clash := ours & self.extra_body.keys():
            raise ValueError(f"extra_body may not set {', '.join(sorted(clash))}")
        return self

    def overridden_by(self, other: "Model") -> "Model":
        changes = other.model_dump(exclude_unset=True)
        if changes.keys() & {"base_url", "replicas"} and (other.base_url, other.replicas) != self.address:
            changes = {"base_url": None, "replicas": (), "api_key_env": None} | changes  # a key stays with its server
        if other.name.startswith((LITELLM, LOCAL)) and other.name != self.name:
            changes = {"base_url": None, "replicas": (), "api_key_env": None} | changes
        if other.name and other.name != self.name:
            changes = {"input_price": None, "output_price": None} | changes
        return self.model_copy(update=changes)

    @property
    def identity(self) -> dict[str, Any]:
        """What its replies depend on. Never the address: a server that comes back on another port is the same."""
        return self.model_dump(include={"name", "max_tokens", "temperature", "top_p", "extra_body"})

    @property
    def address(self) -> tuple[str | None, tuple[str, ...]]:
        return self.base_url, self.replicas


class Budget(Settings):
    steps: Annotated[int, Field(ge=0, le=100_000)] = 12
    tokens: Count | None = None
    usd: Annotated[float, Field(gt=0)] | None = None

    @property
    def capped(self) -> bool:
        return bool(self.tokens or self.usd)


def _by_method(coevo: int, others: int) -> Any:
    return Field(default_factory=lambda settings: coevo if settings.get("method") == "coevo" else others)


def _if_extracting() -> Any:
    return Field(default_factory=lambda settings: settings.get("event_schema") is not None)


class Loop(Settings):
    method: MethodName = "coevo"
    batch: Count = 8
    trial_questions: Annotated[int, Field(ge=1, le=256)] = 16
    trial_width: Annotated[int, Field(ge=1, le=64)] = 24
    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.8
    generator_every: Count = 4  # K
    generator_after_rejections: Count = _by_method(4, 2)  # M
    samples: Annotated[int, Field(ge=2, le=32)] = _by_method(3, 4)  # L
    pairs_per_question: Count = 2
    epsilon: Share = 0.01
    tau: Annotated[float, Field(gt=0, le=1)] = 0.05
    delta: Share = 0.02
    eta: Share = 0.01
    min_coverage: Share = 0.75
    length_cost: Share = 0.05
    patience: Count = 6
    max_edits: Annotated[int, Field(ge=1, le=20)] = _by_method(12, 3)
    add_only: bool = False
    max_growth: Count = 1500
    min_aspects: Count = 12
    max_aspects: Annotated[int, Field(ge=1, le=64)] = 24
    min_criteria: Count = 4
    max_criteria: Annotated[int, Field(ge=1, le=32)] = 8
    show_statuses: bool = False
    stage_one: Annotated[int, Field(ge=0)] = 4  # with two attempts
    progress_bonus: Annotated[float, Field(ge=0)] = 10
    group_size: Annotated[int, Field(ge=2, le=32)] = 4  # in extraction
    negative_schemas: Annotated[int, Field(ge=0)] = 10

    @property
    def shares_trials(self) -> bool:
        return self.method == "coevo"

    @property
    def audit_back_off(self) -> int:
        """How many times longer each audit makes the wait for the next. A K that the user has set is kept to."""
        return 3 if self.shares_trials and "generator_every" not in self.model_fields_set else 1

    def with_method(self, method: str) -> "Loop":
        """What was not set takes that method's defaults."""
        return Loop.model_validate(self.model_dump(exclude_unset=True) | {"method": method})


class Grading(Settings):
    mode: Literal["structured", "logprobs"] = "structured"
    repeats: Annotated[int, Field(ge=1, le=25)] = 1
    panel: tuple[Model, ...] = ()


class SplitSizes(Settings):
    train: Count | None = None
    solver_validation: Count | None = None
    generator_validation: Count | None = None
    test: Count | None = None


class Task(Settings):
    description: Text
    data: Path | list[Any] | None = None
    columns: Columns = Columns()
    splits: SplitSizes = SplitSizes()

    skill: Path | None = None
    skill_text: str | None = None
    variables: dict[str, str | int | float] = {}
    generator_skill: Path | None = None
    facts: Path | None = None
    prompts: Path | None = None
    audits: Path | None = None
    short_prompts: bool = False
    attempts: Annotated[int, Field(ge=1, le=2)] | None = None  # unset, as many as the seed skill has parts
    event_schema: Path | None = None

    criteria: tuple[Text, ...] = ()
    guards: bool = True
    wants_length: bool = _if_extracting()
    judge_sees_reference: bool = _if_extracting()
    grading: Grading = Grading()

    checks: tuple[FunctionSpec, ...] = ()
    constraints: tuple[FunctionSpec, ...] = ()
    solver: FunctionSpec | None = None
    judge: FunctionSpec | None = None
    structural_auditor: FunctionSpec | None = None
    contrastive_auditor: FunctionSpec | None = None
    evaluator: FunctionSpec | None = None

    seed: int = 0
    concurrency: Annotated[int, Field(ge=1, le=1000)] = 32
    default_base_url: Url = OPENAI_URL  # OPENAI_BASE_URL when the run began, so that a resume goes to the same place
    model: Model = Model()
    roles: dict[Role, Model] = {}
    budget: Budget = Budget()
    loop: Loop = Loop()

    def model_for(self, role: Role) -> Model:
        return self.model.overridden_by(self.roles.get(role, Model()))

    def models_for(self, role: Role) -> list[Model]:
        """Several only for a panel of judges."""
        model = self.model_for(role)
        panel = self.grading.panel if role == "judge" else ()
        return [model.overridden_by(member) for member in panel] or [model]
