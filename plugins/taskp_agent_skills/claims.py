"""A project's `allowed-tools` and `sandbox`, as something for the user to trust."""

from __future__ import annotations

import json

from taskp import Claim, Skill
from taskp_agent_skills import KEY
from taskp_markdown.folders import skill_name
from taskp_tools.tool_rules import describe_rules


def claim_of(skill: Skill) -> Claim | None:
    """What the skill may do without approval or beyond the sandbox, if anything."""
    own = skill.settings.get(KEY, {})
    asked = {}
    if own.get("allowed"):
        asked["allowed-tools"] = describe_rules(own["allowed"])
    if own.get("sandbox") is not None:
        asked["sandbox"] = f"sandbox: {json.dumps(own['sandbox'], ensure_ascii=False)}"
    if not asked:
        return None
    # The rules are only as safe as the instructions that use them, so an edit ends the trust.
    content = "\n".join([*asked.values(), f"for the file as it is now ({own['digest']})"])
    what = f"{' and '.join(asked)} of {skill_name(skill.path)}"
    return Claim(what, skill.scope, skill.path, content, blocks=False)
