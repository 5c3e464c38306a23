"""An imported skill's `allowed-tools`, `disallowed-tools` and `sandbox`."""

from __future__ import annotations

from taskp import JSON, ExitCode, Run, TaskpError, is_trusted
from taskp_agent_skills import KEY
from taskp_agent_skills.claims import claim_of
from taskp_sandbox.policy import SETTING
from taskp_tools.permissions import Permissions
from taskp_tools.tool_rules import describe_rules


class Policy(Permissions):
    """The permissions of one run. What widens them counts only once it is trusted."""

    def __init__(self, run: Run) -> None:
        own = run.skill.settings[KEY]
        super().__init__(run, own["allowed"], own["disallowed"], own.get("variables", {}))
        claim = claim_of(run.skill)
        self.trusted = claim is None or is_trusted(run.workspace, claim)
        setting: JSON = {}
        if own.get("sandbox") is not None:
            if self.trusted:
                setting = _validated(run)
            else:
                run.workspace.warn(f"`sandbox` in {run.skill.ref} applies only after `taskp trust`")
        elif folders := own.get("variables"):  # A plugin's skill may use the plugin's folders.
            setting = {
                "read": folders["CLAUDE_PLUGIN_ROOT"],
                "write": folders["CLAUDE_PLUGIN_DATA"],
            }
        run.state[SETTING] = setting

    def summary(self) -> str:
        """What runs without approval, for the plan."""
        if not self._allowed:
            return "none, so commands, writes and fetches need approval"
        untrusted = "" if self.trusted else " (applies only after `taskp trust`)"
        return describe_rules(self._allowed) + untrusted


def _validated(run: Run) -> JSON:
    from taskp.validation import validate
    from taskp_sandbox.schema import Setting

    setting, faults = validate(Setting, run.skill.settings[KEY]["sandbox"])
    if faults:
        hint = "it is false, or a table with network, write, read and env."
        raise TaskpError(
            "invalid sandbox", code=ExitCode.INVALID, place=run.skill.place(), hint=hint
        )
    return setting
