"""The standard sources of context."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from taskp import JSON, Approval, ExitCode, Launch, Parts, Run, Slot, TaskpError, plain_text
from taskp.files import read_text
from taskp.tools import ToolContext
from taskp_context.binding import as_glob, as_path, as_url
from taskp_tools.access import holds_keys, is_free, named_path, real_path, require

ENTRY_LIMIT = 2_000_000
FILE_LIMIT = 1000
_LIMIT_TEXT = f"{ENTRY_LIMIT // 10**6} MB"
Fields = Mapping[str, Parts]


def collect_file(run: Run, fields: Fields) -> Iterator[str]:
    """A text file."""
    name = as_path(fields["path"])
    yield _section("file", name, _read(_resolve(run, fields["path"], name)))


def collect_glob(run: Run, fields: Fields) -> Iterator[str]:
    """Every text file that matches and is not ignored. Hidden ones must be asked for."""
    from taskp_tools.patterns import split_start
    from taskp_tools.walk import find_files, is_binary

    pattern = as_glob(fields["pattern"])
    start, rest = split_start(pattern)
    dotted = any(mark in f"/{rest}" for mark in ("/.", "/{.")) or ",." in rest
    context = ToolContext(run.workspace, run.cancel, run)
    count = size = 0
    for name, path in find_files(context, pattern, partial(_resolve, run, fields["pattern"])):
        hidden = any(part.startswith(".") for part in _below(run, start, name))
        if (dotted or not hidden) and not (holds_keys(path) or is_binary(path)):
            text = _read(Path(path))
            count, size = count + 1, size + len(text)
            if count > FILE_LIMIT or size > ENTRY_LIMIT:
                message = f"{pattern} matches more than {FILE_LIMIT:,} files or {_LIMIT_TEXT}"
                raise TaskpError(message, hint="narrow it, or let the model use grep and read.")
            yield _section("file", name, text)
    if not count:
        run.notify(f"context glob: no file matches {pattern}", "warning")
        yield _section("glob", pattern, "[no files match]")


def collect_command(run: Run, fields: Fields) -> Iterator[str]:
    """The stdout of a command, which runs as a step does."""
    from taskp.process import Streams
    from taskp.shell import preview

    shown = preview(fields["run"]).strip()
    run.approve(Approval("step", "a context command", shown, "bash", required=False))
    output = bytearray()

    def keep(data: bytes) -> None:
        output.extend(data)
        if len(output) > ENTRY_LIMIT:
            hint = "make it print less, or let the model run it with bash."
            raise TaskpError(f"`{shown}` printed more than {_LIMIT_TEXT}", hint=hint)

    limit = run.skill.settings.get("timeout") or run.workspace.config["cli.command_timeout_ms"]
    errors = run.side_output()
    try:
        launch = Launch(
            "context",
            cwd=run.cwd,
            env=run.environment(),
            streams=Streams(stdout=keep, stderr=errors),
            cancel=run.cancel,
            timeout_ms=limit,
        )
        ended = run.shell(fields["run"], launch).exit
    finally:
        errors.flush()
    if ended.timed_out:
        raise TaskpError(f"`{shown}` timed out after {limit} ms")
    if ended.code or ended.cancelled:
        hint = "end it with `|| true` if the model should see its output anyway."
        raise TaskpError(f"`{shown}` failed with status {ended.code}", hint=hint)
    yield _section("command", shown, output.decode(errors="replace"))


def collect_url(run: Run, fields: Fields) -> Iterator[str]:
    """A page, fetched by the rules of the `fetch` tool."""
    from taskp import Tool
    from taskp_fetch.pages import fetch_text

    run.workspace.plugins.one(Tool, "fetch")  # Disabling that plugin turns this off as well.
    text = fetch_text(run.workspace, as_url(fields["url"], run.values, run.secrets), run.cancel)
    if len(text) > ENTRY_LIMIT:
        hint = "let the model read it in parts with fetch."
        raise TaskpError(f"the page contains more than {_LIMIT_TEXT} of text", hint=hint)
    yield _section("url", plain_text(fields["url"]), text)


def collect_image(run: Run, fields: Fields) -> Iterator[JSON]:
    """A picture, after its name."""
    from taskp_tools.images import read_image

    name = as_path(fields["path"])
    image = read_image(_resolve(run, fields["path"], name))
    yield f"The image {name}:"
    yield image.to_part()


def _resolve(run: Run, parts: Parts, text: str) -> Path:
    """Where `text`, which came of `parts`, leads.

    The author may name any place, and so may an input that starts the path. Leaving that place by
    `..` in another value, or leaving the project by a link, needs approval.
    """
    context = ToolContext(run.workspace, run.cancel, run)
    inputs = {spec.name for spec in run.skill.inputs}
    chosen = ""
    for part in parts:
        if isinstance(part, Slot) and (chosen or part.name not in inputs):
            chosen = os.path.dirname(chosen)
            break
        chosen += as_path([part])
    else:
        chosen = text
    named = named_path(run.workspace, text)
    place = Path(os.path.normpath(named_path(run.workspace, chosen)))
    if not is_free(context, place) and Path(os.path.normpath(named)).is_relative_to(place):
        return real_path(named)
    return require(context, "read", text)


def _below(run: Run, start: str, name: str) -> tuple[str, ...]:
    """The parts of a found path that wildcards matched."""
    return (run.cwd / name).parts[len(named_path(run.workspace, start).parts) :]


def _read(path: Path) -> str:
    try:
        return read_text(path, limit=ENTRY_LIMIT, code=ExitCode.FAILED)
    except TaskpError as error:
        # Many files share a name, and the error will point at the skill's entry.
        raise TaskpError(error.message.replace(path.name, str(path), 1), hint=error.hint) from None


def _section(kind: str, source: str, text: str) -> str:
    body = text.removesuffix("\n")
    return f"<{kind} source={json.dumps(source, ensure_ascii=False)}>\n{body}\n</{kind}>"
