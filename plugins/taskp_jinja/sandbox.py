"""The Jinja environment: no files, no private attributes, and bounded loops."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any

from jinja2 import StrictUndefined, TemplateRuntimeError, Undefined, pass_context
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment

from taskp import ENCODINGS, Value
from taskp_jinja.fragments import Fragment, LeftOut, Printed, as_text, fragment, pieces_of

LONGEST = 10_000_000
MOST_TURNS = 100_000
EVALUATION = "\0evaluation"
SITE = "_taskp_site"

_PROTECTED = re.compile(
    r"""
      \{%[-+]?\s*raw\s*[-+]?%\} .*? (?: \{%[-+]?\s*endraw\s*[-+]?%\} | \Z )
    | (?P<escape> \\\{\{ )
    | (?P<length> (?<=\$)\{\# | \{\#(?=[\w-]*\}) )
    | ^[ \t]*+ (?P<tag> \{% (?![-+]?\s*raw\b) (?:(?![-+]?%\})[^\n])*+ ) (?P<end> [-+]?%\} ) [ \t]*\n
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


def protect(text: str) -> str:
    """Hide `\\{{`, `${#a}` and `{#anchor}` from Jinja, and let a lone tag take its line along.

    Jinja's own `trim_blocks` would also join two commands when the first ends in a tag.
    """

    def hide(match: re.Match[str]) -> str:
        if match["tag"]:
            return f"{match['tag']}\n{match['end']}"
        return "\0\0" if match["escape"] else "\0#" if match["length"] else match[0]

    return _PROTECTED.sub(hide, text)


def restore(text: str) -> str:
    """Restore the braces that `protect` hid."""
    return text.replace("\0", "{")


class Evaluation:
    """What one rendering of a template has used up, and where it is."""

    def __init__(self, seed: str) -> None:
        self.calls = [seed]
        """The run's seed, then the place of each macro call that is in progress."""
        self._turns = 0
        self._draws: Counter[str] = Counter()

    def take_turn(self) -> None:
        """Count a turn of a loop, or a call of a macro."""
        self._turns += 1
        if self._turns > MOST_TURNS:
            message = f"its loops and macros exceed {MOST_TURNS:,} iterations"
            raise TemplateRuntimeError(message)

    def choose(self, items: Sequence[Any], site: str) -> Any:
        """A random item, and the same one whenever this run renders this place again.

        Every step evaluates the `set` above it again, as do its approval and a resume.
        """
        place = "\n".join([*self.calls, site])
        self._draws[place] += 1
        return Random(f"{place}\n{self._draws[place]}").choice(items)


class Sandbox(ImmutableSandboxedEnvironment):
    """Its methods `literal`, `printed` and `counted` are called by rewritten templates only."""

    intercepted_binops = frozenset({"*", "**"})

    def __init__(self) -> None:
        super().__init__(undefined=StrictUndefined, keep_trailing_newline=True, optimized=False)
        # Not global, so that an input may be called `namespace` or `range`.
        self.functions = {name: f for name, f in self.globals.items() if name != "lipsum"}
        self.globals.clear()
        self.filters.update(
            d=_default,
            default=_default,
            json=lambda result: ENCODINGS["json"](Value(as_text(result), result)),
            quote=lambda result: shlex.quote(as_text(result)),
            random=_random,
            url=lambda result: ENCODINGS["url"](Value(as_text(result))),
            words=_words,
        )

    def concat(self, outputs: Iterable[str]) -> Fragment:
        """Join the output of a macro or block."""
        pieces = pieces_of(outputs)
        if sum(len(each if isinstance(each, str) else each.text) for each in pieces) > LONGEST:
            raise TemplateRuntimeError("the output of a macro or block is too large")
        return fragment(*pieces)

    def literal(self, text: str) -> Fragment:
        """The author's own text."""
        return fragment(text)

    def printed(self, result: Any, binding: str, names: tuple[str, ...], line: int) -> Fragment:
        """The output of an expression."""
        if binding == "raw" and isinstance(result, Fragment):
            return result
        text = " ".join(_words(result)) if binding == "words" else as_text(result)
        return fragment(Printed(text, binding, names, line))

    @pass_context
    def counted(self, context: Context, items: Iterable[Any]) -> Iterator[Any]:
        """The items of a loop, as long as the template has turns left."""
        for item in items:
            context[EVALUATION].take_turn()
            yield item

    def call(self, context: Context, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Make a call that the template asks for. Macros and recursive loops use up turns."""
        site = kwargs.pop(SITE, "")
        if not isinstance(callee, Macro | LoopContext):
            return super().call(context, callee, *args, **kwargs)
        evaluation = context[EVALUATION]
        evaluation.take_turn()
        evaluation.calls.append(site)
        try:
            return super().call(context, callee, *args, **kwargs)
        finally:
            evaluation.calls.pop()

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        """Refuse a product or a power that would fill the memory."""
        for base, times in ((left, right), (right, left))[: 1 if operator == "**" else 2]:
            if isinstance(times, int) and _size(base, operator) * times > LONGEST:
                raise TemplateRuntimeError(f"the result of {operator} is too large")
        return super().call_binop(context, operator, left, right)


def _size(base: Any, operator: str) -> int:
    if operator == "**":
        return base.bit_length() if isinstance(base, int) else 0
    return len(base) if isinstance(base, str | list | tuple) else 0


def _default(result: Any, default_value: Any = "", boolean: bool = False) -> Any:
    missing = isinstance(result, Undefined | LeftOut) or (boolean and not result)
    return default_value if missing else result


@pass_context
def _random(context: Context, items: Sequence[Any], **place: str) -> Any:
    return context[EVALUATION].choose(items, place.get(SITE, ""))


def _words(result: Any) -> list[str]:
    items = result if isinstance(result, list | tuple | Iterator) else [result]
    return [word for item in items for word in as_text(item).split()]


SANDBOX = Sandbox()
