"""The shape of a skill's `needs`."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Need:
    """A skill, with values for its inputs."""

    skill: str
    set: dict[str, str] = field(default_factory=dict)


Needs = list[str | Need] | str
