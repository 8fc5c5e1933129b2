"""A run's pages in one file that loads nothing."""

from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from coevo.operations.browse.record import Record
from coevo.services.store.database import Store
from coevo.viewer.site import Site, address

_MOST_PAGES = 1200
_WITH_EXAMPLES = {"questions", "ties", "grades"}


@dataclass(frozen=True)
class _OneFile(Site):
    """A link is to a section of the file, and asks for that section to be written."""

    anchors: dict[str, str] = field(default_factory=dict)
    waiting: deque[tuple[str, list[str], dict[str, str]]] = field(default_factory=deque)

    def link(self, *path: object, **query: object) -> str | None:
        if path and (path[0] == "calls" or (path[0] in _WITH_EXAMPLES and not self.examples)):
            return None
        page = "/".join(address(path, query)) or "overview"
        if page not in self.anchors and len(self.anchors) < _MOST_PAGES:
            self.anchors[page] = "".join(c if c.isalnum() else "-" for c in page)
            self.waiting.append((self.anchors[page], list(map(str, path)), {k: str(v) for k, v in query.items() if v}))
        return f"#{self.anchors[page]}" if page in self.anchors else None


def html_report(store: Path, run: str | None, examples: bool) -> tuple[str, str]:
    """The run's id, and the file's text."""
    with Store(store, read_only=True) as opened:
        site = _OneFile(Record(opened, opened.run(run)), examples, served=False)
        for tab in ((), ("changes",), ("edits",), ("questions",), ("ties",), ("principles",)):
            site.link(*tab)
        pages = []
        while site.waiting:
            anchor, path, query = site.waiting.popleft()
            pages.append(site.render(path, query) | {"anchor": anchor})
        return site.record.row.run_id, site.framed(pages)
