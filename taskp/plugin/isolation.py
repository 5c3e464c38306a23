"""Calling a hook through pluggy, so that one plugin's exception does not affect the others."""

from __future__ import annotations

from collections.abc import Callable, Container, Generator, Iterator
from contextvars import ContextVar
from functools import partial
from typing import Any

import pluggy

OnError = Callable[[str, Exception], None]
"""Takes a plugin's name and its exception. If it returns, the other plugins are still called."""


class _Call:
    def __init__(self, on_error: OnError, skip: Container[str]) -> None:
        self.on_error, self.skip = on_error, skip
        self.results: list[tuple[str, Any]] = []


# pluggy passes an implementation nothing but the hook's own arguments.
_CALL: ContextVar[_Call] = ContextVar("call")


def call_isolated(
    hook: pluggy.HookCaller, on_error: OnError, skip: Container[str], arguments: dict[str, Any]
) -> list[tuple[str, Any]]:
    """Each result with the name of its plugin. The plugins in `skip` are not called."""
    for found in hook.get_hookimpls():
        if not isinstance(found.function, _Guard):
            found.function = _Guard(found)  # type: ignore[misc]
    token = _CALL.set(call := _Call(on_error, skip))
    try:
        hook(**arguments)
    finally:
        _CALL.reset(token)
    return call.results


class _Guard:
    """Stands in for one hook implementation."""

    def __init__(self, found: pluggy.HookImpl) -> None:
        self._function, self._plugin = found.function, found.plugin_name
        self._is_wrapper = found.wrapper or found.hookwrapper

    def __call__(self, *arguments: Any) -> Any:
        if (call := _CALL.get(None)) is None:
            return self._function(*arguments)
        if self._is_wrapper:
            return self._wrap(call, arguments)
        if self._plugin in call.skip:
            return None
        try:
            result = self._function(*arguments)
            result = list(result) if isinstance(result, Iterator) else result
        except Exception as error:
            call.on_error(self._plugin, error)
            return None
        if result is not None:
            call.results.append((self._plugin, result))
        return result

    def _wrap(self, call: _Call, arguments: tuple[Any, ...]) -> Generator[None, Any, Any]:
        if self._plugin in call.skip:
            return (yield)
        try:
            wrapper: Any = self._function(*arguments)
            next(wrapper)
        except Exception as error:
            call.on_error(self._plugin, error)
            return (yield)
        inner: Any = []
        try:
            inner = yield
            resume = partial(wrapper.send, inner)
        except Exception as error:
            resume = partial(wrapper.throw, error)
        try:
            resume()
            raise RuntimeError("a wrapper must yield exactly once")
        except StopIteration as stop:
            return self._adopt(call, inner if stop.value is None else stop.value)
        except Exception as error:
            call.on_error(self._plugin, error)
            return inner

    def _adopt(self, call: _Call, outcome: Any) -> Any:
        """Take a wrapper's outcome as the results. New ones count as its own."""
        results = outcome.get_result() if isinstance(outcome, pluggy.Result) else outcome
        results = results if isinstance(results, list) else [results]
        owners = {id(result): plugin for plugin, result in call.results}
        call.results = [(owners.get(id(result), self._plugin), result) for result in results]
        return results
