"""Finding the files below a directory that a glob picks and git does not ignore."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

from taskp import TaskpError, Workspace
from taskp.files import read_bytes
from taskp.tools import ToolContext
from taskp_tools.access import holds_keys, is_free, named_path, real_path
from taskp_tools.patterns import Rule, Rules, expand_braces, ignore_rules, split_start

SNIFF_BYTES = 8192
"""A NUL byte this near its start makes a file binary."""
_GIT_SECONDS = 10


def find_files(
    context: ToolContext, pattern: str, resolve: Callable[[str], Path]
) -> Iterator[tuple[str, str]]:
    """`walk` for a whole glob. `resolve` gives each directory that it starts from, or refuses."""
    groups: dict[str, list[str]] = {}
    for start, rest in map(split_start, expand_braces(pattern)):
        groups.setdefault(start, []).append(rest)
    seen: set[str] = set()
    for start, globs in groups.items():
        for name, path in walk(context, start, resolve(start), globs):
            if name not in seen:
                yield name, path
            if len(groups) > 1:
                seen.add(name)


def walk(
    context: ToolContext, start: str, real: Path, globs: Iterable[str]
) -> Iterator[tuple[str, str]]:
    """Each file's name to show and its path to open, in order of name, a directory at a time.

    `real` is where `start` leads. It is searched even if it is ignored, since it was asked for.
    Links to directories are not followed, nor links that lead out of bounds.
    """
    workspace, home = context.workspace, str(context.workspace.home)
    ignored = _inherited(workspace, real)
    pending = [(str(real), _prefix(context, start), Rules(map(Rule.of, globs)), ignored)]
    while pending:
        if context.cancel.is_set:
            raise TaskpError("cancelled")
        directory, prefix, wanted, ignored = pending.pop()
        try:
            with os.scandir(directory) as listing:
                entries = sorted(listing, key=attrgetter("name"))
        except OSError:
            continue
        if directory == home:
            entries = [entry for entry in entries if not entry.name.startswith(".")]
        ignored = _with_own(workspace, ignored, directory, {entry.name for entry in entries})
        inner = []
        for entry in entries:
            if (name := entry.name) == ".git":
                continue
            if entry.is_dir(follow_symlinks=False):
                if not ignored.matches(name, True) and (rules := wanted.below(name)).rules:
                    inner.append((entry.path, f"{prefix}{name}/", rules, ignored.below(name)))
            elif (
                wanted.matches(name)
                and not ignored.matches(name)
                and _is_file(context, entry, real)
            ):
                yield prefix + name, entry.path
        pending += reversed(inner)


def is_binary(path: str) -> bool:
    """Whether a file is binary, or cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return b"\0" in file.read(SNIFF_BYTES)
    except OSError:
        return True


def _prefix(context: ToolContext, start: str) -> str:
    named = named_path(context.workspace, start)
    shown = str(named.relative_to(context.cwd) if named.is_relative_to(context.cwd) else named)
    return "" if shown == "." else os.path.join(shown, "")


def _is_file(context: ToolContext, entry: os.DirEntry[str], start: Path) -> bool:
    if not entry.is_symlink():
        return entry.is_file()
    target = real_path(Path(entry.path))
    near = target.is_relative_to(start) and not context.workspace.home.is_relative_to(start)
    return os.path.isfile(target) and not holds_keys(target) and (near or is_free(context, target))


def _inherited(workspace: Workspace, directory: Path) -> Rules:
    """The ignore rules of the directories above, up to the top of the repository or the project."""
    chain = [directory, *directory.parents]
    tops = [at for at, each in enumerate(chain) if os.path.exists(each / ".git")]
    top = (
        tops[0]
        if tops
        else next((a for a, d in enumerate(chain) if d == workspace.project_root), 0)
    )
    rules = Rules()
    for at in range(top, 0, -1):
        names = {".gitignore", ".git"} if tops and at == top else {".gitignore"}
        rules = _with_own(workspace, rules, str(chain[at]), names).below(chain[at - 1].name)
    return rules


def _with_own(workspace: Workspace, rules: Rules, directory: str, names: set[str]) -> Rules:
    if ".git" in names:  # Another repository's rules end here.
        files = _exclude_files(workspace, Path(directory))
        rules = Rules(rule for file in files for rule in _read_rules(file))
    if ".gitignore" in names:
        rules = Rules([*rules.rules, *_read_rules(Path(directory, ".gitignore"))])
    return rules


def _exclude_files(workspace: Workspace, top: Path) -> list[Path]:
    """The user's own ignore file, then the repository's. Only git knows where both are."""

    def git(*words: str) -> str:
        with suppress(OSError, subprocess.SubprocessError):
            said = subprocess.check_output(
                ["git", "-C", top, *words],
                env=workspace.env,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_GIT_SECONDS,
            )
            return os.fsdecode(said).removesuffix("\n")
        return ""

    usual = Path(workspace.env.get("XDG_CONFIG_HOME") or workspace.home / ".config", "git/ignore")
    # A work tree's .git is a file that points elsewhere.
    shared = git("rev-parse", "--git-common-dir") if (top / ".git").is_file() else ""
    own = git("config", "--path", "core.excludesFile")
    return [top / (own or usual), top / (shared or ".git") / "info/exclude"]


def _read_rules(path: Path) -> Iterable[Rule]:
    try:
        text = read_bytes(path).decode("utf-8-sig", errors="surrogateescape")
    except TaskpError:
        return ()
    return ignore_rules(text.replace("\r\n", "\n"))
