"""Strict JSON schemas, and reading a reply that should fit one."""

import json
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, validators
from jsonschema.exceptions import best_match

from coevo.domain.errors import Unusable
from coevo.domain.text import mended

Schema = dict[str, Any]

NOTE: Schema = {"type": "string"}
TEXT: Schema = {"type": "string", "minLength": 1}
BOOLEAN: Schema = {"type": "boolean"}

# A server that ignores the schema may add a key or an item. Neither spoils the rest: callers take what they asked for.
_Lenient = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, dict.fromkeys(["additionalProperties", "maxItems"], lambda *_: None)
)
_DECODER = json.JSONDecoder(strict=False, parse_constant=str)
_STRAY_BACKSLASH = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')


def record(**fields: Schema) -> Schema:
    """Models write keys in this order, so put reasons before verdicts."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def array(item: Schema, fewest: int, most: int) -> Schema:
    return {"type": "array", "items": item, "minItems": min(fewest, most), "maxItems": most}


def one_of(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(values)}


def whole(lowest: int, highest: int) -> Schema:
    return {"type": "integer", "minimum": lowest, "maximum": highest}


def any_of(options: list[Schema]) -> Schema:
    return {"anyOf": options} if len(options) > 1 else options[0]


def read_json(reply: str, schema: Schema, asked: str) -> dict[str, Any]:
    """Only the object that ends the reply counts. One that is quoted on the way may come from the answer."""
    text = reply.strip().removesuffix("```").rstrip()
    start, value = _final_object(text) or _final_object(_escaped(text)) or (0, None)
    if value is None or (text[:start].strip("`json \r\n") and text[start:] in asked):
        raise Unusable("the reply does not end with a JSON object of its own")
    if problem := best_match(_Lenient(schema).iter_errors(value)):
        raise Unusable(f"at {problem.json_path}, {problem.message[-200:]}")
    found: dict[str, Any] = mended(value) if "\\u" in text else value
    return found


def _final_object(text: str) -> tuple[int, Any] | None:
    for brace in islice(re.finditer(r'\{\s*"', text), 200):
        try:
            value, end = _DECODER.raw_decode(text, brace.start())
        except (ValueError, RecursionError):
            continue
        if end == len(text):
            return brace.start(), value
    return None


def _escaped(text: str) -> str:
    """Mends a reason that quotes LaTeX or a Windows path."""
    return _STRAY_BACKSLASH.sub(lambda match: match[1] or "\\\\", text)
