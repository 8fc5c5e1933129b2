"""One model at one address, shared by the roles that use it."""

import re
from dataclasses import replace

from coevo.domain.events import Event
from coevo.domain.task import LITELLM, Model
from coevo.services.models.dialect import Dialect, Lesson
from coevo.services.models.journal import Journal
from coevo.services.models.router import RouterTransport
from coevo.services.models.throttle import Throttle
from coevo.services.models.transport import OpenAITransport, Transport, key_for
from coevo.services.store.database import as_json_text
from coevo.services.store.tables import AdaptationRow


class Server:
    def __init__(self, name: str, model: Model, url: str | None, journal: Journal, concurrency: int) -> None:
        self.name, self._journal = name, journal
        self.address = ", ".join(model.replicas) or url or "its provider"
        self._key = key_for(model, None if model.replicas else url)
        self.transport: Transport = (
            OpenAITransport(url, self._key)
            if url and not model.replicas and not model.name.startswith(LITELLM)
            else RouterTransport(model.name, model.replicas or (url,), self._key)
        )
        self.throttle = Throttle(model, concurrency)
        self.answered_at = 0.0
        self.warned_at = -float("inf")
        learned = journal.log.store.rows(AdaptationRow, job=journal.log.job, model=name)
        self.dialect = Dialect(**{row.setting: row.value for row in learned})

    def learn(self, lesson: Lesson, reason: str) -> None:
        setting, value = lesson
        if getattr(self.dialect, setting) != value:
            self.dialect = replace(self.dialect, **{setting: value})
            row = self._journal.log.job, self.name, setting, as_json_text(value), reason
            self._journal.log.store.execute("INSERT OR REPLACE INTO adaptations VALUES (?, ?, ?, ?, ?)", row)
            self._journal.listener(Event("notice", f"Adapting to {self.name}: {setting} = {value} ({reason[:200]})"))

    def redacted_reply(self, text: str) -> str:
        """Only a real key: a local server's may be an ordinary word, which answers are free to use."""
        return text.replace(self._key, "[key]") if self._key and len(self._key) >= 20 else text

    def redacted(self, text: str) -> str:
        """Servers quote the key that they refuse."""
        if self._key and len(self._key) > 4:
            text = text.replace(self._key, "[key]")
        return re.sub(r"\b(sk-|AIza)[\w*-]{16,}", "[key]", text)
