"""Deciding whether a run can be skipped, and remembering one that succeeds."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from taskp import JSON, Run, digest, setting_items, setting_parts
from taskp_history.usage import deciding_names
from taskp_incremental.capturing import is_captured
from taskp_incremental.patterns import Pattern
from taskp_incremental.snapshots import Snapshot, differences, take_snapshot
from taskp_incremental.stamps import Stamp, read_stamp, write_stamp

STAGE = 40
_NEUTRAL_OPTIONS = ("rerun", "no_needs")


def prepare_check(run: Run) -> Iterator[tuple[str, str]]:
    """Have the run checked once its needs have run. A dry run reports the current state."""
    check = _Check(run)
    run.add_stage(STAGE, check.stage())
    for key, patterns in check.patterns.items():
        if patterns:
            yield key, ", ".join(pattern.text for pattern in patterns)
    if run.request.dry_run:
        reason = check.reason_to_run()
        yield from (("warning", text) for text in check.warnings)
        unless = ", unless its needs change that" if "needs" in run.skill.settings else ""
        yield "up to date", f"no, {reason}" if reason else f"yes, so it would be skipped{unless}"


class _Check:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.patterns = {
            name: [
                Pattern(setting_parts(run, key, text))
                for key, text in setting_items(run.skill, name).items()
            ]
            for name in ("sources", "outputs")
        }
        self.warnings: list[str] = []
        # Runs that write different outputs do not undo each other's work.
        outputs = [str(run.cwd / pattern.text) for pattern in self.patterns["outputs"]]
        name = digest(str(run.skill.path), run.skill.ref, *map(run.secrets.mask, outputs))
        self._path = run.workspace.cache_directory / "stamps" / name
        self._last = self._now = Stamp()

    @contextmanager
    def stage(self) -> Iterator[None]:
        """Skip the run, or let it go ahead and stamp it if it succeeds."""
        run = self._run
        if run.request.progress and run.request.progress.succeeded:
            self._warn_if_stale()
            yield
            return
        is_whole = not (run.results or run.request.start_at or run.request.only)
        is_whole &= run.request.undo != "only"
        reason = self.reason_to_run() if is_whole else "only some of its steps run"
        for text in self.warnings:
            run.notify(text, "warning")
        if reason is None:
            run.skipped = "up to date"
            renewed = self._last._replace(sources=self._now.sources, outputs=self._now.outputs)
            if renewed != self._last:
                self._write(renewed)
            yield
            return
        run.notify(f"{run.skill.ref} runs because {reason}", "detail")
        self._write(self._last._replace(run_id=run.id, context=None))
        provided, written = dict(run.exports), run.output.total
        try:
            yield
        finally:
            # Another run of the skill began meanwhile, and the outputs may be of either.
            if is_mixed := read_stamp(self._path).run_id != run.id:
                self._write(Stamp())
        ended = [result.status for result in run.results.values()]
        is_complete = len(ended) == len(run.steps) and {"success", "skipped"}.issuperset(ended)
        if self._now.context and is_complete and not (is_mixed or run.error):
            exported = _exports(run, provided) != _exports(run, run.exports)
            self._stamp(exported=exported, printed=run.output.total > written)

    def reason_to_run(self) -> str | None:
        """Why the run cannot be skipped, or None if it can."""
        run = self._run
        last = self._last = read_stamp(self._path)
        try:
            sources, unmatched = self._look("sources", last.sources)
            outputs, missing = self._look("outputs", last.outputs)
        except OSError as error:
            self.warnings.append(reason := _unreadable(error))
            return reason
        self.warnings += [f'sources: "{text}" matches nothing' for text in unmatched]
        context = _context(run)
        self._now = Stamp(run.id, context, False, sources, outputs)
        if _is_forced(run):
            return "--rerun was given"
        if run.request.progress and not run.parent_id:  # A child has one from its first start.
            return "it is being resumed"
        if last.context is None:
            return (
                "its last run was not a complete success" if last.run_id else "it has not run yet"
            )
        if last.exported and run.request.is_need:
            return "it exports variables for the skill that needs it"
        if last.printed and run.lineage.parent_id and is_captured(run):
            return "a step uses its output"
        for what in (what for what in context if context[what] != last.context.get(what)):
            return f"its {what} changed"
        if unmatched and not sources.table():
            return "it has no source files"
        for text in missing:
            return f"{text} is missing"
        changed = differences(last.sources, sources) | differences(last.outputs, outputs)
        more = f", and {len(changed) - 1} more differ" if len(changed) > 1 else ""
        return next((f"{path} {what}{more}" for path, what in changed.items()), None)

    def _warn_if_stale(self) -> None:
        """A resume does not repeat a child that has succeeded, whatever has been edited since."""
        run, last = self._run, read_stamp(self._path)
        with suppress(OSError):
            changed = differences(last.sources, self._look("sources", last.sources)[0])
            if last.context and changed:
                path, what = next(iter(changed.items()))
                text = f"{path} {what} since {run.label} ran, and only a new run repeats it"
                run.notify(text, "warning")

    def _stamp(self, *, exported: bool, printed: bool) -> None:
        run, before = self._run, self._now
        try:
            sources, _ = self._look("sources", before.sources)
            outputs, missing = self._look("outputs", before.outputs)
        except OSError as error:
            run.notify(_unreadable(error), "warning")
            return
        for text in missing:
            run.notify(f'outputs: "{text}" matches nothing after the run', "warning")
        # A source that was edited during the run may have been read before the edit.
        edited = differences(before.sources, sources).keys() - outputs.table().keys()
        context = None if edited else before.context
        for path in sorted(edited)[:1]:
            run.notify(
                f"{path} changed during the run, so the next one will not be skipped", "detail"
            )
        self._write(Stamp(run.id, context, exported, sources, outputs, printed))

    def _look(self, name: str, earlier: Snapshot) -> tuple[Snapshot, list[str]]:
        run = self._run
        return take_snapshot(run.cwd, self.patterns[name], earlier, run.cancel, run.secrets)

    def _write(self, stamp: Stamp) -> None:
        with suppress(OSError):
            write_stamp(self._path, stamp)


def _context(run: Run) -> dict[str, str]:
    """A digest of each thing besides files that the result depends on."""
    skill, request = run.skill, run.request
    named = {name for step in run.steps for name in step.template.names} & run.values.keys()
    reserved = {name: run.values[name].text for name in named if name.startswith("__")}
    things: dict[str, JSON] = {
        "text": [skill.mode, skill.syntax, skill.preamble, skill.body, skill.settings],
        "inputs": {spec.name: run.values[spec.name].text for spec in skill.inputs} | reserved,
        "arguments": list(request.arguments),
        "options": {n: v for n, v in request.options.items() if n not in _NEUTRAL_OPTIONS},
        "directory": str(run.cwd),
        "env or dotenv": run.env,
        "needs' exports": _exports(run, run.exports),
        "environment": {n: run.workspace.env.get(n) for n in deciding_names(skill, run.steps)},
    }
    texts = {what: json.dumps(thing, sort_keys=True, default=str) for what, thing in things.items()}
    masked = {
        what: run.mask_report(text) if "://" in text else run.secrets.mask(text)
        for what, text in texts.items()
    }
    context = {what: digest(text) for what, text in masked.items()} | {"secrets": ""}
    if masked != texts:
        from hashlib import scrypt

        # Slow and salted, so that a stamp is of little use for guessing a password.
        whole = json.dumps(texts).encode()
        context["secrets"] = scrypt(whole, salt=bytes(skill.path), n=1 << 13, r=8, p=1).hex()
    return context


def _exports(run: Run, exports: dict[str, str | None]) -> dict[str, str | None]:
    return {n: text for n, text in exports.items() if text is not None or n in run.workspace.env}


def _is_forced(run: Run | None) -> bool:
    return run is not None and bool(run.request.options.get("rerun") or _is_forced(run.parent))


def _unreadable(error: OSError) -> str:
    return f"{error.filename} cannot be read: {str(error.strerror).lower()}"
