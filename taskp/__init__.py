"""taskp's public API, for programs that run skills and for plugins.

Also public: `taskp.cli`, `taskp.events`, `taskp.files`, `taskp.model_events`, `taskp.process`,
`taskp.providers`, `taskp.services`, `taskp.shell`, `taskp.testing`, `taskp.tools`,
`taskp.validation` and `taskp.yamlfile`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskp.cache import digest
from taskp.config import config_keys, config_path
from taskp.errors import ExitCode, Place, Problem, TaskpError, describe_error, did_you_mean
from taskp.frontend import (
    Approval,
    ChildFrontend,
    Frontend,
    Question,
    RefusedError,
    Verdict,
    yes_or_no,
)
from taskp.hookspecs import hookimpl, hookspec
from taskp.offers import (
    Command,
    ConfigKey,
    ContextSource,
    Executor,
    InputType,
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
from taskp.plan import FaultyPlanError, Progress, Request, Result, Step, StepResult
from taskp.records import JSON, record
from taskp.references import lazy, load
from taskp.skill import Input, Listing, Scope, Skill, fold_name
from taskp.slots import MASK, Parts, Slot, input_variable, plain_text
from taskp.templates import (
    BINDINGS,
    ENCODINGS,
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
from taskp.workspace import Workspace

if TYPE_CHECKING:
    from taskp.answers import (
        MissingInputError,
        as_text,
        input_question,
        input_schema,
        input_type,
        match_input,
        parse_input,
    )
    from taskp.catalog import all_listings, find_skill, list_skills, runnable
    from taskp.lifecycle import execute, prepare, run, start
    from taskp.lineage import Lineage, new_run_id
    from taskp.masking import SHORTEST_GUESS, Secrets
    from taskp.output import Excerpt, Tail
    from taskp.planning import plan_skill, skill_problems, starts_runs, variable_names
    from taskp.preview import selected_steps, step_index, step_label
    from taskp.running import Run
    from taskp.steps import StepCall, StepTimeoutError
    from taskp.trust import Claim, is_trusted, require_trust

__all__ = [
    "BINDINGS",
    "ENCODINGS",
    "JSON",
    "MASK",
    "SHORTEST_GUESS",
    "VARIABLE_NAME",
    "Approval",
    "ChildFrontend",
    "Claim",
    "Command",
    "Compiled",
    "ConfigKey",
    "ContextSource",
    "Excerpt",
    "Executor",
    "ExitCode",
    "FaultyPlanError",
    "FaultyTextError",
    "Frontend",
    "Input",
    "InputType",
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
    "Skill",
    "SkillKey",
    "SkillSource",
    "Slot",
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
    "config_keys",
    "config_path",
    "describe_error",
    "did_you_mean",
    "digest",
    "execute",
    "find_skill",
    "fold_name",
    "hookimpl",
    "hookspec",
    "input_question",
    "input_schema",
    "input_type",
    "input_variable",
    "is_trusted",
    "lazy",
    "list_skills",
    "load",
    "make_slot",
    "match_input",
    "new_run_id",
    "parse_input",
    "plain_text",
    "plan_skill",
    "prepare",
    "record",
    "require_trust",
    "run",
    "runnable",
    "selected_steps",
    "skill_problems",
    "start",
    "starts_runs",
    "step_index",
    "step_label",
    "variable_names",
    "yes_or_no",
]

if not TYPE_CHECKING:
    # Commands that run nothing should not pay for importing what runs things. Cheapest first.
    _ON_DEMAND = (
        "catalog",
        "trust",
        "answers",
        "planning",
        "lineage",
        "masking",
        "output",
        "running",
        "steps",
        "preview",
        "lifecycle",
    )

    def __getattr__(name):
        from importlib import import_module

        for module in _ON_DEMAND if name in __all__ else ():
            if (found := getattr(import_module(f"taskp.{module}"), name, None)) is not None:
                globals()[name] = found
                return found
        raise AttributeError(f"module 'taskp' has no attribute {name!r}")
