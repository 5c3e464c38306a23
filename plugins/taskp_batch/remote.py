"""Rows that run on other machines: the skill's folder goes there, and no password does."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock

from taskp import (
    Frontend,
    Place,
    Request,
    Run,
    Scope,
    Skill,
    SkillSource,
    TaskpError,
    Workspace,
    digest,
    prepare,
)
from taskp.files import make_private_directory, read_bytes
from taskp.process import Cancel
from taskp_batch.jobs import Job, Report, RowFrontend
from taskp_batch.reader import secret_inputs

FOLDER_LIMIT = 20_000_000
LEFT_BEHIND = ("__pycache__", "node_modules")
# Loading plugins redirects sys.stdout for a moment, which two threads must not do at once.
_LOADING = Lock()


def left_to_workers(workspace: Workspace, skill: Skill, given: Collection[str]) -> set[str]:
    """The inputs that each worker takes from its own environment. `given` are those that travel."""
    secret = secret_inputs(workspace, skill)
    for spec in skill.inputs:
        if spec.name in secret and (spec.name in given or (spec.needs_value and not spec.env)):
            declare = "" if spec.env else "give the input `env: NAME`, and "
            raise TaskpError(
                f"{spec.name} is a password, and passwords are not sent to workers",
                place=Place(str(skill.path), spec.line),
                hint=f"{declare}export {spec.env or 'NAME'} where each worker starts.",
            )
    return secret | {spec.name for spec in skill.inputs if spec.env and spec.name not in given}


class RemoteWork:
    """Runs rows in any process that has taskp. It can be pickled, and has the skill's folder."""

    def __init__(self, batch: Run, skill: Skill, common: Request, *, verbose: bool) -> None:
        if "budget_usd" in common.options or "budgets" in batch.lineage.data:
            hint = "leave out --pool, or limit each row with `budget` in the skill."
            raise TaskpError("workers cannot share one budget", hint=hint)
        self._source = _source_of(batch.workspace, skill)
        self._file = f"{skill.name}/{skill.path.name}"
        self._files = _pack(skill)
        self._digest = digest(
            *(part for n, (mode, data) in self._files.items() for part in (n, str(mode), data))
        )
        self._common = replace(common, skill=skill.ref)
        # What the user accepted here says nothing of a worker's directories.
        lineage = batch.descent()._replace(accepted=(), secret_variables=(), link=(), data={})
        self._variables = lineage.to_environment()
        self._verbose = verbose

    def __call__(self, job: Job, cancel: Cancel | None = None) -> Report:
        frontend = RowFrontend(job, Frontend(), verbose=self._verbose)

        def prepared() -> Run:
            with _LOADING:
                workspace = Workspace(env=os.environ | self._variables)
                skill = self._read(workspace)
            return prepare(
                job.request(replace(self._common, skill=skill)), workspace, frontend, cancel
            )

        return frontend.report(self._common, prepared)

    def _read(self, workspace: Workspace) -> Skill:
        root = workspace.cache_directory / "shipped" / self._digest
        try:
            if not (root / self._file).exists():
                _unpack(self._files, root)
        except OSError as error:
            raise TaskpError(f"the worker cannot write to {root}: {error.strerror}") from None
        read = workspace.plugins.one(SkillSource, self._source).read
        assert read
        skill = read(workspace, root / self._file, Scope("local", root))
        for action in str(self._common.skill).split(":")[1:]:
            skill = skill.actions.get(action, skill)  # If it is broken here, its run says why.
        return skill


def _source_of(workspace: Workspace, skill: Skill) -> str:
    for source in workspace.plugins.all(SkillSource):
        paths = (listing.path for listing in source.find(workspace, skill.name))
        if source.read and skill.path.parent.name == skill.name and skill.path in paths:
            return source.name
    raise TaskpError(
        f"{skill.ref} has no folder of its own, so it cannot be sent to workers",
        hint="leave out --pool, or call it from a skill in .taskp/skills.",
    )


def _pack(skill: Skill) -> dict[str, tuple[int, bytes]]:
    """The mode and the content of each file, by its path below the folder's parent."""
    folder, files, size = skill.path.parent, {}, 0
    inside = folder.resolve()
    for path in _walk(folder):
        if path != skill.path and not path.resolve().is_relative_to(inside):
            hint = "put a copy in the folder."
            raise TaskpError(f"{path} links to outside the skill's folder", hint=hint)
        content = read_bytes(path, limit=FOLDER_LIMIT)
        if (size := size + len(content)) > FOLDER_LIMIT:
            message = f"{folder} is larger than the 20 MB that are sent to workers"
            raise TaskpError(message, hint="keep large files where the workers can reach them.")
        mode = 0o700 if os.access(path, os.X_OK) else 0o600
        files[str(path.relative_to(folder.parent))] = mode, content
    return files


def _walk(folder: Path) -> Iterator[Path]:
    """Hidden files stay behind, since that is where keys are kept: .env, .netrc, .git."""
    for path in sorted(folder.iterdir()):
        if not (path.name.startswith(".") or path.name in LEFT_BEHIND):
            yield from _walk(path) if path.is_dir() and not path.is_symlink() else [path]


def _unpack(files: Mapping[str, tuple[int, bytes]], root: Path) -> None:
    """In one move, since several workers may share a home directory."""
    with tempfile.TemporaryDirectory(dir=make_private_directory(root.parent)) as scratch:
        draft = Path(scratch, "draft")
        for name, (mode, content) in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
            (draft / name).chmod(mode)
        with suppress(OSError):  # Another worker was first.
            draft.rename(root)
