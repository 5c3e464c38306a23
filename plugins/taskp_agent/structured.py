"""`output_schema`: an answer that is JSON of a known shape."""

from __future__ import annotations

import json
import re
from itertools import islice
from typing import NoReturn

from jsonschema import Draft202012Validator, SchemaError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from taskp import JSON, ExitCode, TaskpError
from taskp.cli import json_line

FAULTS_SHOWN = 5
_FENCE = re.compile(r"^```(?:json)?[ \t]*\n(.*?)^```[ \t]*$", re.S | re.M | re.I)


def schema_fault(schema: JSON) -> str | None:
    """What keeps `schema` from being a JSON Schema."""
    try:
        validators.validator_for(schema, default=Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return f"{error.message} at {error.json_path}"
    return None


def checked_json(answer: str, schema: JSON) -> str:
    """The JSON in an answer, on one line. Raises ValueError with what is wrong with it."""
    fenced = _FENCE.findall(answer.replace("\r\n", "\n"))
    try:
        data = json.loads(fenced[0] if len(fenced) == 1 else answer, parse_constant=_refuse)
        json.dumps(data, allow_nan=False)  # 1e999 parses, and is no JSON number.
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON ({error})") from None
    kind = validators.validator_for(schema, default=Draft202012Validator)
    try:
        # With an empty registry, a `$ref` is never fetched.
        faults = list(islice(kind(schema, registry=Registry()).iter_errors(data), FAULTS_SHOWN))
    except Unresolvable as error:
        message = f"output_schema refers to {error.ref}, which is not in it"
        raise TaskpError(message, code=ExitCode.INVALID) from None
    if faults:
        raise ValueError("; ".join(f"{f.json_path}: {f.message[:300]}" for f in faults))
    return json_line(data)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a number")
