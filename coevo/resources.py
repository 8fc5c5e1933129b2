"""Where the shipped prompts, skills and migrations live."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
DATA = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

if not (DATA / "prompts").is_dir():
    raise ImportError(f"coevo's prompts are missing from {DATA}. Install coevo again.")

DEFAULT_STORE = Path(".coevo/runs.db")
