"""A project's `allowed-tools`, as something for the user to trust."""

from __future__ import annotations

from taskp import Claim, Skill
from taskp_agent_skills import KEY
from taskp_markdown.folders import skill_name


def claim_of(skill: Skill) -> Claim | None:
    """What the skill's `allowed-tools` would let it do unasked, if anything."""
    own = skill.settings.get(KEY)
    if not (own and (rules := own["allowed"])):
        return None
    # The rules are only as safe as the instructions that use them, so an edit ends the trust.
    content = f"{describe_rules(rules)}\nfor the file as it is now ({own['digest']})"
    what = f"allowed-tools of {skill_name(skill.path)}"
    return Claim(what, skill.scope, skill.path, content, blocks=False)


def describe_rules(rules: list[tuple[str, str | None]]) -> str:
    """Rules as a person reads them."""
    return ", ".join(dict.fromkeys(t if p is None else f"{t}({p})" for t, p in rules))
