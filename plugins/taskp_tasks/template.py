"""The text of a new task, and the config that a new project starts with."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from taskp import JSON, TaskpError
from taskp_tasks.checklist import one_line, outline
from taskp_tasks.language import Words
from taskp_tasks.settings import Settings
from taskp_tasks.storage import line_end

PRIORITIES = ("high", "medium", "low")


def iso_time(moment: datetime) -> str:
    """A moment in UTC, as JavaScript writes it."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def worded_defaults(_: Words) -> dict[str, JSON]:
    """The config's keys whose defaults depend on the language."""
    template = (
        "# {{TITLE}}\n\n"
        f"**{_('Created')}:** {{{{TIMESTAMP}}}}\n"
        f"**{_('Priority')}:** {{{{PRIORITY}}}}\n"
        f"**{_('Tags')}:** {{{{TAGS}}}}\n\n"
        f"## {_('Description')}\n{{{{DESCRIPTION}}}}\n\n"
        f"## {_('Prerequisites')}\n{{{{PREREQUISITES}}}}\n\n"
        f"## {_('Rules')}\n{{{{RULES}}}}\n\n"
        f"## {_('Tasks')}\n{{{{TASKS}}}}\n\n"
        f"## {_('Context')}\n<!-- {_('Files, links and decisions that the work needs')} -->\n\n"
        f"## {_('Notes')}\n"
    )
    return {
        "taskTemplate": template,
        "defaultTaskTitle": _("New Task"),
        "defaultPrerequisites": [f"<!-- {_('What must be in place first')} -->"],
        "defaultRules": [f"<!-- {_('What the work must respect')} -->"],
        "defaultTasks": [f"<!-- {_('One checkbox for each subtask')} -->"],
    }


def first_config(_: Words) -> dict[str, JSON]:
    """The config of a new project."""
    return {
        "created": iso_time(datetime.now()),
        "language": _.language,
        "archiveDir": "archive",
        "claudeCommand": "claude",
        **worded_defaults(_),
    }


def reworded(config: Mapping[str, JSON], old: Words, new: Words) -> dict[str, JSON]:
    """The new language's default for each key that nobody has changed from the old one's."""
    before, after = worded_defaults(old), worded_defaults(new)
    changed = {key: after[key] for key in before if config.get(key) == before[key]}
    # A template that claude-task wrote, or a person changed, keeps all but its labels.
    if "taskTemplate" not in changed and isinstance(text := config.get("taskTemplate"), str):
        label = r"(?m)^(?:## [^\r\n]+|\*\*[^*\r\n]+:\*\*)"
        pairs = (re.findall(label, defaults["taskTemplate"]) for defaults in (before, after))
        labels = dict(zip(*pairs, strict=True))
        changed["taskTemplate"] = re.sub(label, lambda found: labels.get(found[0], found[0]), text)
    return changed


def render_task(
    settings: Settings,
    _: Words,
    *,
    title: str,
    description: str = "",
    priority: str = "medium",
    tags: Sequence[str] = (),
    prerequisites: str | Sequence[str] = (),
    rules: str | Sequence[str] = (),
    subtasks: str | Sequence[str] = (),
) -> str:
    """The project's template, filled in one pass, so that a value is never read as a template."""
    # Left open, it would hide the subtasks below it.
    if description and _is_left_open(description):
        raise TaskpError(
            _("the description ends inside a code fence or comment"),
            hint=_("close the code fence or comment that is open there."),
        )
    config = worded_defaults(_)
    config.update((key, value) for key, value in settings.items() if value)
    now = datetime.now()
    template: str = config["taskTemplate"]
    values = {
        "TITLE": one_line(title) or one_line(config["defaultTaskTitle"]),
        "DESCRIPTION": description.replace("\0", ""),
        "DATE": iso_time(now),
        "TIMESTAMP": f"{now:%Y-%m-%d %H:%M:%S}",
        "PRIORITY": priority,
        "TAGS": ", ".join(filter(None, map(one_line, tags))),
        "PREREQUISITES": _bullets(prerequisites or config["defaultPrerequisites"], "- "),
        "RULES": _bullets(rules or config["defaultRules"], "- "),
        "TASKS": _bullets(subtasks or config["defaultTasks"], "- [ ] "),
    }
    eol = line_end(template)
    # What the user typed must not vanish because the template has no place for it.
    if title and "{{TITLE}}" not in template:
        template = f"# {{{{TITLE}}}}{eol}{eol}{template}"
    for name, label, typed in (
        ("PRIORITY", f"**{_('Priority')}:** ", priority != "medium"),
        ("TAGS", f"**{_('Tags')}:** ", values["TAGS"]),
        ("DESCRIPTION", "", description),
        ("PREREQUISITES", f"## {_('Prerequisites')}{eol}", prerequisites),
        ("RULES", f"## {_('Rules')}{eol}", rules),
        ("TASKS", "", subtasks),
    ):
        if typed and f"{{{{{name}}}}}" not in template:
            template = f"{template.rstrip()}{eol}{eol}{label}{{{{{name}}}}}{eol}"
    return re.sub(
        r"\{\{(" + "|".join(values) + r")\}\}",
        lambda found: re.sub(r"\r\n?|\n", eol, values[found[1]]),
        template,
    )


def _bullets(entries: str | Sequence[str], bullet: str) -> str:
    if isinstance(entries, str):
        return entries
    lines = []
    for entry in filter(None, map(one_line, entries)):
        if entry.startswith("<!--") and entry.endswith("-->"):
            lines.append(entry)
        else:
            lines.append(("- " if re.match(r"\[[ xX]\] ", entry) else bullet) + entry)
    return "\n".join(lines)


def _is_left_open(text: str) -> bool:
    """Whether a heading below the text would not count."""
    return len(outline(f"{text}\n\n# End").sections) == len(outline(text).sections)
