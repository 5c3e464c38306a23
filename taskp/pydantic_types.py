"""pydantic models among the types that plugins give. Nothing here imports pydantic itself."""

from __future__ import annotations

from typing import Any

import msgspec

from taskp.records import JSON


def is_model(kind: Any) -> bool:
    """Whether `kind` is a pydantic model class."""
    return isinstance(kind, type) and hasattr(kind, "model_validate")


def to_instance(kind: Any, data: JSON) -> Any:
    """A msgspec `dec_hook`. Raises ValueError for invalid data."""
    if not is_model(kind):
        raise NotImplementedError
    return kind.model_validate(data)


def to_plain(value: Any) -> JSON:
    """A msgspec `enc_hook`: a model as a table, and any other unknown object as text."""
    return value.model_dump(mode="json", by_alias=True) if is_model(type(value)) else str(value)


def to_schema(kind: Any) -> dict[str, JSON]:
    """A msgspec `schema_hook`. The model's definitions are under `$defs`."""
    if not is_model(kind):
        raise NotImplementedError
    return dict(kind.model_json_schema(ref_template="{model}"))


def check(kind: Any, data: JSON) -> tuple[JSON, list[dict[str, Any]]]:
    """The given fields as validated plain JSON, and pydantic's errors.

    An unknown key is an error, as everywhere in taskp, unless the model allows extras.
    """
    extra = kind.model_config.get("extra") or "forbid"
    try:
        given = kind.model_validate(data, extra=extra).model_dump(by_alias=True, exclude_unset=True)
    except ValueError as error:
        return data, error.errors(include_input=False)  # type: ignore[attr-defined]
    return msgspec.to_builtins(given, str_keys=True, enc_hook=_revealed), []


def _revealed(value: Any) -> JSON:
    # pydantic would dump a SecretStr as asterisks, and the plugin needs the value.
    return value.get_secret_value() if hasattr(value, "get_secret_value") else str(value)
