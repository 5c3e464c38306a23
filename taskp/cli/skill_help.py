"""A skill described for a reader: as help text, and as JSON."""

from __future__ import annotations

import json
from collections.abc import Sequence

from taskp.cli.console import STDOUT, paint
from taskp.cli.flags import ALWAYS_OURS, input_flag, is_toggle
from taskp.cli.layout import Cell, paragraph, table
from taskp.plugin.types import InputType
from taskp.project.workspace import Workspace
from taskp.records import JSON
from taskp.skills.inputs import computed_facts
from taskp.skills.model import Input, Listing, Skill
from taskp.skills.settings import shown_settings
from taskp.slots import MASK

_FREE = {"text": "[-- TEXT...]", "words": "[-- ARGUMENT...]", "verbatim": "[ARGUMENT...]"}
_GATHERED = {"count": " (repeats)", "flags": " VALUE (repeats)", "words": " VALUE..."}


def describe_skill(workspace: Workspace, skill: Skill, descriptor: int = STDOUT) -> str:
    """What it does and how to call it: its inputs, or else its actions, one level deep."""
    title = f"{skill.ref}: {skill.description.strip()}".removesuffix(": ")
    blocks = [_led_by(skill.ref, title, "bold cyan", descriptor)]
    if skill.actions:
        blocks += [_section(*group, descriptor, cut=True) for group in _actions(skill).items()]
        usage = f"Usage: taskp run {skill.ref}:ACTION [--help]"
        blocks.append(_led_by("Usage:", usage, "bold", descriptor))
    else:
        words = [f"Usage: taskp run {skill.ref}"]
        inputs = []
        for spec in skill.inputs:
            form = _form(workspace, spec)
            words.append(form if spec.needs_value else f"[{form}]")
            inputs.append((form, " ".join(filter(None, [spec.message, _facts(workspace, spec)]))))
        words += filter(None, [_FREE.get(skill.arguments)])
        settings = list(shown_settings(workspace, skill).items())
        blocks += [
            _led_by("Usage:", " ".join(words), "bold", descriptor),
            _section("Inputs:", inputs, descriptor),
            _section("Settings:", settings, descriptor),
        ]
    return "\n\n".join(filter(None, blocks))


def _led_by(lead: str, text: str, style: str, descriptor: int) -> str:
    """A paragraph whose first words are in a style."""
    return paragraph(text, None, descriptor).replace(lead, paint(lead, style, descriptor), 1)


def _section(
    heading: str, rows: Sequence[tuple[str, str]], descriptor: int, *, cut: bool = False
) -> str:
    cells: list[list[Cell]] = [[(name, "cyan"), text] for name, text in rows]
    body = table(cells, "  ", cut=cut, descriptor=descriptor)
    return f"{paint(heading, 'bold', descriptor)}\n{body}" if rows else ""


def listing_json(listing: Listing) -> dict[str, JSON]:
    """One entry of `list --json`."""
    return {
        "name": listing.name,
        "description": listing.description,
        "scope": listing.scope.kind,
        "path": str(listing.path),
        **({"actions": dict(listing.actions)} if listing.actions else {}),
        **({"error": listing.error} if listing.error else {}),
    }


def skill_json(workspace: Workspace, skill: Skill) -> dict[str, JSON]:
    """The object of `show --json`."""
    return {
        "name": skill.ref,
        "description": skill.description,
        "mode": skill.mode,
        "scope": skill.scope.kind,
        "path": str(skill.path),
        "arguments": skill.arguments != "none",
        "inputs": [
            {
                "name": spec.name,
                "type": spec.type,
                "message": spec.message,
                "required": spec.needs_value,
                "default": _default(workspace, spec),
                "choices": list(spec.choices),
                "default_command": spec.default_command or None,
                "choices_command": spec.choices_command or None,
                "positional": spec.positional,
                "validate": spec.validate,
                "env": spec.env,
                "gate": bool(spec.gate),
            }
            for spec in skill.inputs
        ],
        **({"settings": shown} if (shown := shown_settings(workspace, skill)) else {}),
        "actions": [
            {"name": name, "description": action.description, "needs_input": _needs_input(action)}
            for name, action in skill.actions.items()
        ],
    }


def _actions(skill: Skill) -> dict[str, list[tuple[str, str]]]:
    groups: dict[str, list[tuple[str, str]]] = {
        "Actions:": [],
        "Actions that need input:": [],
        "Groups:": [],
    }
    for name, action in skill.actions.items():
        needy = "Actions that need input:" if _needs_input(action) else "Actions:"
        summary = action.description.strip().partition("\n")[0].partition(". ")[0]
        groups["Groups:" if action.actions else needy].append((name, summary))
    return groups


def _needs_input(skill: Skill) -> bool:
    return any(spec.needs_value for spec in skill.inputs)


def _form(workspace: Workspace, spec: Input) -> str:
    value = "|".join(spec.choices) if 0 < len(spec.choices) <= 8 else spec.type.upper()
    if spec.positional:
        return f"{spec.name.upper()}..." if spec.gathers else spec.name.upper()
    claimed = [flag for flag in spec.flags if flag not in ALWAYS_OURS]
    flag = claimed[0] if claimed else input_flag(spec)
    if flag in ALWAYS_OURS:
        return f"--set {spec.name}={value}"
    if spec.gathers:
        return flag + _GATHERED[spec.gathers]
    if not is_toggle(workspace, spec):
        return f"{flag} {value}"
    # A switch that is off until it is given needs no word on turning it off.
    return flag if claimed and spec.default == "false" else f"{flag}|--no-{input_flag(spec)[2:]}"


def _default(workspace: Workspace, spec: Input) -> str | None:
    kind = workspace.plugins.find(InputType, spec.type)
    return MASK if spec.default and kind and kind.secret else spec.default


def _facts(workspace: Workspace, spec: Input) -> str:
    is_plain = spec.choices or spec.type == "text"
    shape = spec.schema if spec.type == "json" else None
    if spec.gathers in ("flags", "words"):
        shape = (spec.schema or {}).get("items")
    facts = {
        "type": _shape(shape) if shape else "" if is_plain or not spec.positional else spec.type,
        "one of": ", ".join(spec.choices) if len(spec.choices) > 8 or spec.positional else "",
        "default": _default(workspace, spec),
        "env": spec.env,
        "matches": spec.validate,
    }
    stated = [f"{name}: {fact}" for name, fact in facts.items() if fact]
    told = "; ".join([*stated, *computed_facts(spec)])
    return f"({told})" if told else ""


def _shape(schema: JSON, depth: int = 0) -> str:
    """A JSON Schema in few words, such as `[{id: integer, note?: string}]`."""
    if not isinstance(schema, dict) or depth > 3:
        return "any"
    if isinstance(choices := schema.get("enum"), list):
        return "|".join(json.dumps(choice, ensure_ascii=False) for choice in choices)
    if isinstance(options := schema.get("anyOf") or schema.get("oneOf"), list):
        return "|".join(_shape(option, depth + 1) for option in options)
    if isinstance(fields := schema.get("properties"), dict) and fields:
        required = schema["required"] if isinstance(schema.get("required"), list) else ()
        shown = (
            f"{name}{'' if name in required else '?'}: {_shape(field, depth + 1)}"
            for name, field in fields.items()
        )
        return f"{{{', '.join(shown)}}}"
    if (kind := schema.get("type", "any")) == "array":
        return f"[{_shape(schema.get('items'), depth + 1)}]"
    return "|".join(map(str, kind)) if isinstance(kind, list) else str(kind)
