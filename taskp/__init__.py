"""taskp's public API, for programs that run skills and for plugins.

Also public: `taskp.cli`, `taskp.events`, `taskp.files`, `taskp.model_events`, `taskp.process`,
`taskp.providers`, `taskp.services`, `taskp.shell`, `taskp.testing`, `taskp.tools`,
`taskp.transport`, `taskp.validation` and `taskp.yamlfile`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskp.cache import digest
from taskp.engine.request import Progress, Request
from taskp.engine.result import Result, StepResult
from taskp.errors import ExitCode, Place, Problem, TaskpError, describe_error, did_you_mean
from taskp.frontend import (
    Approval,
    ChildFrontend,
    DeclinedError,
    DeniedError,
    Frontend,
    Question,
    RefusedError,
    Verdict,
    yes_or_no,
)
from taskp.hookspecs import hookimpl, hookspec
from taskp.names import fold_name, match_name, safe_tool_name
from taskp.plugin.lazy import lazy, lazy_attributes, load
from taskp.plugin.state import StateKey
from taskp.plugin.types import (
    Command,
    ConfigKey,
    ConsoleView,
    ContextSource,
    Executor,
    InputType,
    Language,
    Provider,
    RunOption,
    Service,
    ServiceHost,
    SkillKey,
    SkillSource,
    StepKind,
    Syntax,
    Tool,
    ToolSet,
)
from taskp.project.config_keys import config_keys, config_path
from taskp.project.scope import Scope
from taskp.project.workspace import Workspace
from taskp.records import JSON, record
from taskp.skills.model import Input, Listing, Skill
from taskp.skills.plan import FaultyPlanError, Step
from taskp.skills.template import (
    BINDINGS,
    ENCODINGS,
    RESERVED,
    VARIABLE_NAME,
    Compiled,
    FaultyTextError,
    Segment,
    Template,
    Value,
    Values,
    compile_segments,
    compile_text,
    make_slot,
)
from taskp.slots import MASK, Parts, Slot, input_variable, plain_text

if TYPE_CHECKING:
    from taskp.credentials import (
        is_credential,
        is_secret_name,
        is_secret_variable,
        secret_texts,
        url_credentials,
    )
    from taskp.durations import parse_duration, unit_warnings
    from taskp.engine.buffers import Excerpt, Tail, truncate_middle
    from taskp.engine.context import Run
    from taskp.engine.labels import LabelledLines
    from taskp.engine.launch import Launch
    from taskp.engine.lifecycle import execute, prepare, run, start
    from taskp.engine.lineage import Lineage, new_run_id
    from taskp.engine.masking import SHORTEST_GUESS, Secrets
    from taskp.engine.rendering import step_label
    from taskp.engine.scheduler import schedule
    from taskp.engine.scripts import verify_script
    from taskp.engine.selection import selected_steps, step_index
    from taskp.engine.session import SessionStore
    from taskp.engine.state import ShellState
    from taskp.engine.step_context import StepCall, StepTimeoutError
    from taskp.project.trust import Claim, is_trusted, require_trust
    from taskp.skills.discovery import all_listings, find_action, find_skill, list_skills, runnable
    from taskp.skills.inputs import (
        MissingInputError,
        as_text,
        computed_facts,
        input_question,
        input_schema,
        input_type,
        parse_input,
    )
    from taskp.skills.planner import plan_skill, skill_problems, starts_runs, variable_names
    from taskp.skills.settings import (
        setting_items,
        setting_parts,
        setting_problems,
        setting_text,
        shown_settings,
    )

__all__ = [
    "BINDINGS",
    "ENCODINGS",
    "JSON",
    "MASK",
    "RESERVED",
    "SHORTEST_GUESS",
    "VARIABLE_NAME",
    "Approval",
    "ChildFrontend",
    "Claim",
    "Command",
    "Compiled",
    "ConfigKey",
    "ConsoleView",
    "ContextSource",
    "DeclinedError",
    "DeniedError",
    "Excerpt",
    "Executor",
    "ExitCode",
    "FaultyPlanError",
    "FaultyTextError",
    "Frontend",
    "Input",
    "InputType",
    "LabelledLines",
    "Language",
    "Launch",
    "Lineage",
    "Listing",
    "MissingInputError",
    "Parts",
    "Place",
    "Problem",
    "Progress",
    "Provider",
    "Question",
    "RefusedError",
    "Request",
    "Result",
    "Run",
    "RunOption",
    "Scope",
    "Secrets",
    "Segment",
    "Service",
    "ServiceHost",
    "SessionStore",
    "ShellState",
    "Skill",
    "SkillKey",
    "SkillSource",
    "Slot",
    "StateKey",
    "Step",
    "StepCall",
    "StepKind",
    "StepResult",
    "StepTimeoutError",
    "Syntax",
    "Tail",
    "TaskpError",
    "Template",
    "Tool",
    "ToolSet",
    "Value",
    "Values",
    "Verdict",
    "Workspace",
    "all_listings",
    "as_text",
    "compile_segments",
    "compile_text",
    "computed_facts",
    "config_keys",
    "config_path",
    "describe_error",
    "did_you_mean",
    "digest",
    "execute",
    "find_action",
    "find_skill",
    "fold_name",
    "hookimpl",
    "hookspec",
    "input_question",
    "input_schema",
    "input_type",
    "input_variable",
    "is_credential",
    "is_secret_name",
    "is_secret_variable",
    "is_trusted",
    "lazy",
    "list_skills",
    "load",
    "make_slot",
    "match_name",
    "new_run_id",
    "parse_duration",
    "parse_input",
    "plain_text",
    "plan_skill",
    "prepare",
    "record",
    "require_trust",
    "run",
    "runnable",
    "safe_tool_name",
    "schedule",
    "secret_texts",
    "selected_steps",
    "setting_items",
    "setting_parts",
    "setting_problems",
    "setting_text",
    "shown_settings",
    "skill_problems",
    "start",
    "starts_runs",
    "step_index",
    "step_label",
    "truncate_middle",
    "unit_warnings",
    "url_credentials",
    "variable_names",
    "verify_script",
    "yes_or_no",
]

if not TYPE_CHECKING:
    # Commands that run nothing should not pay for importing the engine.
    __getattr__ = lazy_attributes(
        globals(),
        {
            "taskp.credentials": [
                "is_credential",
                "is_secret_name",
                "is_secret_variable",
                "secret_texts",
                "url_credentials",
            ],
            "taskp.durations": ["parse_duration", "unit_warnings"],
            "taskp.engine.buffers": ["Excerpt", "Tail", "truncate_middle"],
            "taskp.engine.context": ["Run"],
            "taskp.engine.labels": ["LabelledLines"],
            "taskp.engine.launch": ["Launch"],
            "taskp.engine.lifecycle": ["execute", "prepare", "run", "start"],
            "taskp.engine.lineage": ["Lineage", "new_run_id"],
            "taskp.engine.masking": ["SHORTEST_GUESS", "Secrets"],
            "taskp.engine.rendering": ["step_label"],
            "taskp.engine.scheduler": ["schedule"],
            "taskp.engine.scripts": ["verify_script"],
            "taskp.engine.selection": ["selected_steps", "step_index"],
            "taskp.engine.session": ["SessionStore"],
            "taskp.engine.state": ["ShellState"],
            "taskp.engine.step_context": ["StepCall", "StepTimeoutError"],
            "taskp.project.trust": ["Claim", "is_trusted", "require_trust"],
            "taskp.skills.discovery": [
                "all_listings",
                "find_action",
                "find_skill",
                "list_skills",
                "runnable",
            ],
            "taskp.skills.inputs": [
                "MissingInputError",
                "as_text",
                "computed_facts",
                "input_question",
                "input_schema",
                "input_type",
                "parse_input",
            ],
            "taskp.skills.settings": [
                "setting_items",
                "setting_parts",
                "setting_problems",
                "setting_text",
                "shown_settings",
            ],
            "taskp.skills.planner": [
                "plan_skill",
                "skill_problems",
                "starts_runs",
                "variable_names",
            ],
        },
    )
