"""Running a graph of needs, and handing their exports on."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from typing import TYPE_CHECKING

from taskp import JSON, Run, TaskpError, digest, schedule, secret_texts, start
from taskp.shell import Variable
from taskp_history.shared import LASTING_SECRETS, load_shared, save_shared
from taskp_history.usage import deciding_names
from taskp_needs import NAME
from taskp_needs.graph import Graph, Node

if TYPE_CHECKING:
    from concurrent.futures import Future

STAGE = 20


def prepare_needs(run: Run) -> Iterator[tuple[str, str]]:
    """Prepare the needs, have them run first, and describe them for the plan."""
    nodes = Graph(run).nodes
    run.add_stage(STAGE, _Needs(run, nodes).stage())
    yield NAME, ", ".join(node.label for node in nodes)
    if run.request.dry_run:
        plans = [start(node.run) for node in nodes]
        run.extra[NAME] = [plan.to_json() for plan in plans]
        for number, plan in enumerate(plans, 1):
            yield f"need {number}", plan.output


class _Needs:
    def __init__(self, owner: Run, nodes: Sequence[Node]) -> None:
        self._owner, self._nodes = owner, nodes
        self._exports: dict[int, list[Variable]] = {}
        self._exporters: dict[int, set[int]] = {}
        """For each need that has ended: those at or below it that exported something."""
        self._results: dict[int, JSON] = {}

    @contextmanager
    def stage(self) -> Iterator[None]:
        """Run the needs, then give their exports to the run that needs them."""
        owner, jobs = self._owner, self._owner.request.jobs or 1
        with ExitStack() as stack:
            if jobs > 1:
                from concurrent.futures import ThreadPoolExecutor

                threads = stack.enter_context(ThreadPoolExecutor(jobs))

            def begin(position: int) -> Future[None] | None:
                if jobs > 1:
                    return threads.submit(self._meet, position)
                self._meet(position)
                return None

            for _, future in schedule(
                range(len(self._nodes)),
                begin,
                after=lambda position: self._nodes[position].after,
                jobs=jobs,
                halted=lambda: owner.error or owner.cancel.is_set,
            ):
                future.result()
        owner.extra[NAME] = [self._results[position] for position in sorted(self._results)]
        self._provide(owner, set(self._exports))
        for node in (each for at, each in enumerate(self._nodes) if at not in self._exports):
            from taskp_needs.left_out import withhold_exports

            withhold_exports(owner, node.run.skill, f"the need {node.label} did not finish")
        if owner.lineage.parent_id:  # A resume may not find the need's record under this run.
            owner.state[LASTING_SECRETS] = {
                each.name
                for position, exports in self._exports.items()
                if not any(step.renewable for step in self._nodes[position].run.steps)
                for each in exports
            }
        yield

    def _meet(self, position: int) -> None:
        """Run a need, unless another part of the top-level run has done so."""
        node, store = self._nodes[position], self._owner.session_store
        below = set[int]().union(*(self._exporters[earlier] for earlier in node.after))
        with store.exclusive(node.identity, self._owner.cancel):
            earlier = store.get(node.identity) or self._saved(node)
            if earlier and "error" in earlier:
                # The other rows of a batch must not repeat it. A step that starts taskp again may.
                if earlier["process"] == os.getpid():
                    self._owner.stop(TaskpError(earlier["error"]))
                    return
                earlier = None
            read = self._environment(node, below)
            if (exports := self._reuse(node, earlier, read)) is not None:
                self._owner.notify(f"  {node.label} has run already")
            elif (exports := self._run(position, below)) is None:
                return
            else:
                met: JSON = {"exports": [each.to_json() for each in exports], "environment": read}
                met["dotenv"] = _dotenv(node.run)
                if self._owner.lineage.parent_id and not any(each.secret for each in exports):
                    save_shared(self._owner, node.identity, met | {"process": None})
                store.set(node.identity, met | {"process": os.getpid()})
        self._exports[position] = exports
        self._exporters[position] = below | {position} if exports else below

    def _saved(self, node: Node) -> JSON:
        """After a resume: the need as another row or nested run met it, which may be over."""
        progress = node.run.request.progress
        is_own = (progress and progress.succeeded) or not self._owner.lineage.parent_id
        return None if is_own else load_shared(self._owner, node.identity)

    def _environment(self, node: Node, below: set[int]) -> dict[str, str]:
        """A digest of each variable that decides the need's work, and that its caller sets."""
        own = {each.name for position in below for each in self._exports[position]}
        own.update(node.run.env)
        env = self._owner.origin.env
        names = deciding_names(node.run.skill, node.run.steps) - own
        return {name: digest(env.get(name, "")) for name in names}

    def _reuse(self, node: Node, earlier: JSON, read: Mapping[str, str]) -> list[Variable] | None:
        """The exports of an earlier run of the need, if that still counts."""
        # A step may have changed its sources since, as under a file watcher.
        is_checked = "sources" in node.run.skill.settings or "rerun" in self._owner.request.options
        if earlier is None or (is_checked and earlier["process"] != os.getpid()):
            return None
        exports = [Variable.from_json(each) for each in earlier["exports"]]
        # As in `STAGE=test taskp run deploy; STAGE=prod taskp run deploy`.
        names = read.keys() - {each.name for each in exports}
        if any(earlier["environment"].get(name, read[name]) != read[name] for name in names):
            return None
        # Only a new process has read the files since, and so can tell that a step rewrote them.
        now = _dotenv(node.run) if earlier["process"] != os.getpid() else {}
        if any(now.get(name, then) != then for name, then in earlier.get("dotenv", {}).items()):
            return None
        for each in exports:
            for text in secret_texts(each.name, each.value, suspect=each.secret):
                self._owner.secrets.add(text)
        return exports

    def _run(self, position: int, below: set[int]) -> list[Variable] | None:
        """What the need exported, or None if it did not succeed."""
        owner, (run, label, identity, _) = self._owner, self._nodes[position]
        provided = self._provide(run, below)
        result = start(run)
        self._results[position] = {
            name: value for name, value in result.to_json().items() if "output" not in name
        }
        if result.error:
            owner.stop(error := _failure(result.error, label))
            if result.status == "failed":
                owner.session_store.set(identity, {"process": os.getpid(), "error": error.message})
            if result.undo_pending:
                owner.notify(f"To undo {label}: taskp runs undo {run.id}", "hint")
            return None
        inherited = {*owner.origin.env, *(each.name for each in provided)}
        passed_on = (
            each
            for each in run.variables
            if each.exported or (each.kind == "unset" and each.name in inherited)
        )
        return [each for each in passed_on if each not in provided]

    def _provide(self, run: Run, positions: set[int]) -> list[Variable]:
        """In the graph's order, so that the result does not depend on which need ended first."""
        exports: dict[str, Variable] = {}
        for position in sorted(positions):
            for each in self._exports[position]:
                outer = self._owner.origin.env.get(each.name, "")
                earlier = exports.get(each.name)
                exports[each.name] = _merged(earlier, each, outer) if earlier else each
        run.variables.provide(exports.values())
        return list(exports.values())


def _merged(earlier: Variable, later: Variable, outer: str) -> Variable:
    """Two needs that each add to a search path, as in `PATH=bin:$PATH`, both count."""
    old = f":{outer}:"
    if (
        outer
        and later.name.endswith("PATH")
        and all(old in f":{v.value}:" for v in (earlier, later))
    ):
        entries = f":{later.value}:".replace(old, f":{earlier.value}:", 1)[1:-1].split(":")
        return later._replace(value=":".join(dict.fromkeys(entries)))
    return later


def _failure(error: TaskpError, label: str) -> TaskpError:
    """The same kind of error, naming the need."""
    named = copy(error)
    named.message = f"the need {label}: {error.message}"
    named.problems = [
        each._replace(message=f"the need {label}: {each.message}") for each in error.problems
    ]
    return named


def _dotenv(run: Run) -> dict[str, str]:
    """A digest of each value from a dotenv file that decides the run's work."""
    names = deciding_names(run.skill, run.steps).difference(run.skill.settings.get("env") or ())
    return {name: digest(run.secrets.mask(run.env[name])) for name in names & run.env.keys()}
