"""The process that calls one function: `child.py FILE NAME [JSON]`, with the JSON else on stdin.

It runs as a script and imports nothing of taskp, to start quickly.
"""

from __future__ import annotations

import json
import os
import sys
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, MappingView
from types import CoroutineType, ModuleType

Values = dict[str, object]


def main() -> int:
    """Call the function and print what it returns."""
    path, name, *inline = sys.argv[1:]
    values, rest = json.loads(inline[0] if inline else sys.stdin.buffer.read())
    # Its neighbours can be imported, but none hides a standard module, or leaves a cache that an
    # edit within the same second would not renew.
    sys.path.append(os.path.dirname(path))
    sys.dont_write_bytecode = True
    sys.argv = [path]
    sys.stdout.reconfigure(line_buffering=True, errors="surrogateescape")  # type: ignore[union-attr]
    module = sys.modules["__functions__"] = ModuleType("__functions__")
    module.__file__ = path
    try:
        with open(path, "rb") as file:
            exec(compile(file.read(), path, "exec", dont_inherit=True), vars(module))
        result = _call(getattr(module, name), values, rest)
        if isinstance(result, CoroutineType | AsyncIterator):
            import asyncio

            result = asyncio.run(_drain(result) if isinstance(result, AsyncIterator) else result)
        for item in result if isinstance(result, Iterator) else [result]:
            _print(item)
    except BrokenPipeError:
        os._exit(141)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        trace = error.__traceback__
        while trace and trace.tb_frame.f_code.co_filename == __file__:
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        return 1
    return 0


def _call(function: Callable[..., object], values: Values, rest: list[str]) -> object:
    import inspect

    parameters = inspect.signature(function).parameters
    leading: list[object] = []
    by_position = bool(rest) or any(p.kind == p.POSITIONAL_ONLY for p in parameters.values())
    scope = getattr(inspect.unwrap(function), "__globals__", {})
    for name, parameter in parameters.items():
        if parameter.kind == parameter.VAR_POSITIONAL:
            leading += [_typed(name, word, parameter.annotation, scope) for word in rest]
            rest = []
        elif name in values:
            hint, default = parameter.annotation, parameter.default
            if hint is parameter.empty and default is not hint and default is not None:
                hint = type(default)  # The source does not show the type of `limit=LIMIT`.
            values[name] = _typed(name, values[name], hint, scope)
        if by_position and parameter.kind < parameter.VAR_POSITIONAL:
            leading.append(values.pop(name, parameter.default))
    return function(*leading, *rest, **values)


def _typed(name: str, value: object, annotation: object, scope: Values) -> object:
    """The value as the annotation's type, such as a Path, a date or a dataclass."""
    from inspect import Parameter

    try:
        hint = eval(annotation, scope) if isinstance(annotation, str) else annotation
    except Exception:  # It may be imported only for type checkers.
        return value
    if hint in (Parameter.empty, type(value)):
        return value
    if isinstance(value, str) and hint in (bytes, bytes | None):
        return os.fsencode(value)  # msgspec would read it as base64.
    import msgspec

    try:
        made = msgspec.convert(value, hint, strict=False, dec_hook=_construct)
    except msgspec.ValidationError as error:
        sys.exit(f"{name}: {error}")
    except (TypeError, NameError):  # A type that msgspec does not know, such as `str | Path`.
        return value
    for key in _dropped_keys(value, made):
        sys.exit(f'{name}: unknown key "{key}"')
    return made


def _dropped_keys(given: object, made: object) -> Iterator[str]:
    """The keys that a dataclass or TypedDict has no field for. msgspec passes over them."""
    if fields := getattr(made, "__dataclass_fields__", None):
        made = {field: getattr(made, field, None) for field in fields}
    if isinstance(given, list) and isinstance(made, list | tuple):
        for pair in zip(given, made, strict=False):
            yield from _dropped_keys(*pair)
    elif isinstance(given, dict) and isinstance(made, dict):
        for key, item in given.items():
            if key in made:
                yield from _dropped_keys(item, made[key])
            elif all(type(kept) is str for kept in made):  # Or the keys have been converted.
                yield key


def _construct(kind: Callable[..., object], value: object) -> object:
    if kind is object:
        return value
    return kind(**value) if isinstance(value, dict) else kind(value)


async def _drain(items: AsyncIterator[object]) -> None:
    async for item in items:
        _print(item)


def _plain(value: object) -> object:
    if isinstance(value, MappingView | Iterator | range | deque):
        return list(value)  # type: ignore[arg-type]
    return dict(value) if isinstance(value, Mapping) else str(value)


def _print(result: object) -> None:
    if isinstance(result, bytes):
        sys.stdout.flush()
        sys.stdout.buffer.write(result)
    elif result is not None:
        if type(result) not in (str, int, float, bool):
            import msgspec

            result = msgspec.to_builtins(result, str_keys=True, enc_hook=_plain)
        text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        print(text, end="" if text.endswith("\n") else "\n")


if __name__ == "__main__":
    sys.exit(main())
