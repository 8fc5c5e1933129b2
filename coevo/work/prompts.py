"""Turning a template and its values into chat messages."""

import re
from functools import lru_cache
from typing import Any

from jinja2 import DictLoader, StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from coevo.domain.errors import InputError
from coevo.domain.text import clipped, length
from coevo.services.materials import Materials

_USER_PART = re.compile(r"^=== user ===\s*?\n", re.MULTILINE)
_OUR_TAGS = re.compile(
    r"<(?=\s*/?\s*(?:answer|aspects|audit|context|criterion|description|example|facts|misses|near_tie|on_trial|question"
    r"|reference|rejected|rubric|rules|skill|system_prompt)\b)",
    re.IGNORECASE,
)


def quoted(text: str) -> str:
    """Inserted text cannot close its own tag: the solver is optimised against the judge that reads it."""
    return _OUR_TAGS.sub("&lt;", text)


@lru_cache(4)
def _environment(templates: tuple[tuple[str, str], ...]) -> SandboxedEnvironment:
    # Templates are cut before they are rendered, so that no inserted text can start a message.
    parts = {
        f"{name}#{n}": part for name, text in templates for n, part in enumerate(_USER_PART.split(text, maxsplit=1))
    }
    jinja = SandboxedEnvironment(
        loader=DictLoader(dict(templates) | parts),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    jinja.filters.update(quoted=quoted, clipped=clipped, word_count=length)
    return jinja


class Prompts:
    def __init__(self, materials: Materials, description: str) -> None:
        self._jinja = _environment(tuple(materials.templates.items()))
        self._templates = materials.templates
        self._with_system = {name for name, text in materials.templates.items() if _USER_PART.search(text)}
        self._shared = {"description": description, "facts": materials.facts.strip()}

    def messages(self, purpose: str, /, **values: Any) -> list[dict[str, str]]:
        name = f"{purpose}.j2"
        roles = ["system", "user"] if name in self._with_system else ["user"]
        try:
            texts = [self._jinja.get_template(f"{name}#{n}").render(self._shared | values) for n in range(len(roles))]
        except (TemplateError, TypeError) as error:
            known = ", ".join([*self._shared, *values])
            raise InputError(f"The template {name} cannot be rendered: {error}. It is given: {known}.") from error
        return [{"role": role, "content": text.strip()} for role, text in zip(roles, texts, strict=True)]

    def source(self, purpose: str) -> str:
        return self._templates[f"{purpose}.j2"]

    def text(self, purpose: str, /, **values: Any) -> str:
        return self.messages(purpose, **values)[-1]["content"]
