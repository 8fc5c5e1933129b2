"""Measures of text that hold for Chinese and Japanese, which put no spaces between words."""

import hashlib
import json
import re
from collections import Counter
from functools import lru_cache
from itertools import cycle
from typing import Any

_HAN = "\u3400-\u9fff"
_KANA = "\u3040-\u30ff"
_WORD = re.compile(f"[{_HAN}{_KANA}]|[^\\W{_HAN}{_KANA}]+(?:['’][a-z]+)?")


def words(text: str) -> list[str]:
    """Lower-case words without punctuation. A Chinese character counts as one."""
    return _WORD.findall(text.casefold())


def length(text: str) -> int:
    return len(words(text))


def likeness(one: Counter[str], other: Counter[str]) -> float:
    """The share of their words that two texts have in common, from 0 to 1."""
    total = one.total() + other.total()
    return 2 * (one & other).total() / total if total else 1.0


def is_chinese(text: str) -> bool:
    return 2 * len(re.findall(f"[{_HAN}]", text)) > length(text) and not re.search(f"[{_KANA}]", text)


@lru_cache(4096)
def name_key(name: str) -> str:
    """What is left of a name without its letter case and word separators."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def points(value: float | None, sign: str = "") -> str:
    """A score out of 100."""
    return "-" if value is None else f"{100 * value:{sign}.1f}"


def signed(value: float | None) -> str:
    return points(value, "+")


def dollars(value: float | None) -> str:
    return "unknown" if value is None else f"${value:,.{2 if value >= 0.1 or not value else 4}f}"


def rough_tokens(text: str) -> int:
    """About four bytes of UTF-8 make a token, in English and in Chinese alike."""
    return len(text.encode()) // 4 + 1


def clipped(text: str, most: int) -> str:
    """At most about `most` characters. The ends stay, since requests and conclusions live there."""
    return text if len(text) <= most else f"{text[: most * 2 // 3]} […] {text[-(most // 3) :]}"


def padded(text: str, count: int, filler: str = "") -> str:
    """Repeats the sentences of `filler`, or the text's own, until it is about `count` words long."""
    missing = count - length(text)
    for sentence in cycle(s for s in re.split(r"(?<=[.!?])\s+|(?<=[。！？\n])", filler or text) if length(s)):
        if missing <= length(sentence) / 2:
            break
        text, missing = f"{text} {sentence.strip()}".lstrip(), missing - length(sentence)
    return text


def brief(text: str, most: int = 70) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= most else f"{flat[: most - 1]}…"


def encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which neither SQLite nor the next request accepts."""
    return text.encode(errors="replace").decode()


def mended(value: Any) -> Any:
    """Parsed JSON with every string made encodable."""
    if isinstance(value, dict):
        return {key: mended(item) for key, item in value.items()}
    if isinstance(value, list):
        return [mended(item) for item in value]
    return encodable(value) if isinstance(value, str) else value


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]
