"""Single values, on their way into and out of a cell."""

import ast
import json
import math
import re
from collections.abc import Mapping
from typing import Any

from coevo.services.data import limits
from coevo.services.data.row import BadValue

TOO_DEEP = f"values are nested more than {limits.NESTING} deep. Flatten them."
_DECIMAL_COMMA = re.compile(r",(?=\d\d?$)")  # with three digits it could mark thousands
_SURROGATE = re.compile("[\ud800-\udfff]")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        names = [name for name, _ in pairs]
        twice = next(name for name, kept in zip(names, [*record, None], strict=False) if name != kept)
        raise BadValue(f"the key {twice!r} appears twice in one object. Rename or remove one.")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_unique, strict=False)


def parse_json(text: str) -> Any:
    """Bad syntax is left as a JSONDecodeError, whose position the caller can explain."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise BadValue(TOO_DEEP) from None
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise BadValue("a number has too many digits. Put it in quotes.") from None


def plain(value: Any, depth: int = 0) -> Any:
    """A copy that strict JSON in UTF-8 can hold: NaN becomes None, and half an emoji becomes U+FFFD."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if depth > limits.NESTING:
        raise BadValue(TOO_DEEP)
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, Mapping):
        return {plain(str(name)): plain(item, depth + 1) for name, item in value.items()}
    if hasattr(value, "tolist"):  # numpy, by way of a data frame
        return plain(value.tolist(), depth + 1)
    return plain(str(value))


def parse_list(text: str) -> Any:
    """A list inside a cell: JSON, or Python's spelling, which pandas writes."""
    try:
        return plain(parse_json(text))
    except json.JSONDecodeError as error:
        try:
            return plain(ast.literal_eval(text))
        except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            raise BadValue(f"a cell starts like a JSON list but is not one ({error}). Mend it.") from None


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if value is None:
        return ""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):  # retrieved passages, say
        return "\n\n".join(value).strip()
    return json.dumps(value, ensure_ascii=False)


def written_out(value: Any) -> str:
    """An answer or a reference, where an empty list says something: that a text has no events."""
    return "[]" if value == [] else text_of(value)


def number_of(value: Any, what: str) -> float:
    try:
        number = float(_DECIMAL_COMMA.sub(".", text_of(value)))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise BadValue(f"{what} must be a number such as 2 or 0.5, not {shown(value)}.")
    return number


def shown(value: Any) -> str:
    """A value, short enough for a message."""
    text = text_of(value)
    return repr(text if len(text) <= 40 else f"{text[:40]}...")


def spreadsheet_safe(text: str) -> str:
    """Text for a CSV cell. The apostrophe keeps a spreadsheet from running it as a formula."""
    risky = text.startswith(("\t", "\r")) or text.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{text}" if risky else text
