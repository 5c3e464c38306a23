"""`${name}` and `${name:-fallback}`: a text with slots, under the conditions around it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from taskp import JSON, Compiled, Parts, Segment, Slot, TaskpError, Value, Values, as_text

_VARIABLE = re.compile(r"\$(\$?)\{([^\W\d][\w-]*)(?::-((?:[^{}]|\{[^{}]*\})*))?\}")


def split(text: str) -> Iterator[str | tuple[str, str | None, str]]:
    """Literal text, and each variable as its name, its fallback and its spelling."""
    at = 0
    for found in _VARIABLE.finditer(text):
        yield text[at : found.start()]
        yield found[0][1:] if found[1] else (found[2], found[3], found[0])
        at = found.end()
    yield text[at:]


def compile_texts(segments: Sequence[Segment], path: str) -> list[Compiled]:
    """For a skill that chooses this syntax: every variable is one of its own."""
    compiled = []
    for segment in (segment for segment in segments if segment.keep):
        nodes = [p if isinstance(p, str) else ["value", *p[:2]] for p in split(segment.text)]
        compiled.append(Compiled([[], nodes], dict.fromkeys(names_in(nodes), segment.line)))
    return compiled


def names_in(nodes: Sequence[JSON]) -> list[str]:
    """The inputs and captures that nodes read."""
    sources = (node[1] for node in nodes if not isinstance(node, str))
    return [n for each in sources for n in ([each] if isinstance(each, str) else each["switches"])]


def render(code: JSON, values: Values, path: str) -> Parts | None:
    """`code` is the branches that the text is in, and its nodes."""
    guards, nodes = code
    for condition, keys, taken in guards:
        if choose(text_of(_fill(condition, values)), keys) != taken:
            return None
    return _fill(nodes, values)


def text_of(parts: Parts) -> str:
    """The parts as one text, secrets too."""
    return "".join(part if isinstance(part, str) else part.text for part in parts)


def choose(value: str, keys: Collection[str]) -> str | None:
    """The branch that a condition's value names. YAML spells its booleans in many ways."""
    if (value := value.strip()) in keys:
        return value
    spellings = {"true": ("true", "yes", "on"), "false": ("false", "no", "off")}
    return next((key for key in keys if key.lower() in spellings.get(value.lower(), ())), None)


def _fill(nodes: Sequence[JSON], values: Values) -> list[str | Slot]:
    parts: list[str | Slot] = []
    for node in nodes:
        if isinstance(node, str):
            parts.append(node)
            continue
        kind, source, detail = node
        name = source if isinstance(source, str) else source["name"]
        value = values[name] if isinstance(source, str) else _switched(source, values)
        texts = map(as_text, value.data) if isinstance(value.data, list) else [value.text]
        whole = Slot(name, value.text, secret=value.secret, spelling=f"${{{name}}}")
        slots = [whole._replace(text=text) for text in texts if value.data is not None]
        match kind:
            case "value" if value.text or detail is None:
                parts.append(whole)
            case "words" if slots:
                parts += _each_after(" ", slots)[1:]
            case "value" | "words":
                parts.append(detail or "")
            case "switch" if value.data:
                parts.append(f" {shlex.quote(detail)}")
            case "option" if slots:
                parts += [f" {shlex.quote(detail)}", *_each_after(" ", slots)]
            case "options":
                parts += _each_after(f" {shlex.quote(detail)} ", slots)
    return parts


def _switched(variable: JSON, values: Values) -> Value:
    """The constants of the switches that are on, or else the default."""
    on = dict(switch for name, switch in variable["switches"].items() if values[name].data)
    if variable["gathers"]:
        data = list(on.values()) or variable["default"]
    elif len(on) > 1:
        raise TaskpError(f"{' and '.join(on)} each set {variable['name']}", hint="give only one.")
    else:
        data = next(iter(on.values()), variable["default"])
    return Value("" if data is None else as_text(data), data)


def _each_after(text: str, slots: Sequence[Slot]) -> list[str | Slot]:
    return [part for slot in slots for part in (text, slot)]
