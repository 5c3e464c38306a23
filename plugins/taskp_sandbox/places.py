"""The files and folders that contain keys, and those that other programs execute later."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from taskp import Workspace

EXECUTED_LATER = frozenset(
    (
        *(".git", ".githooks", ".husky", ".pre-commit-config.yaml", "lefthook.yml"),
        *(".taskp", ".tasak", "tasak.yaml"),
        *(".agents", ".claude", ".codex", ".cursor", ".gemini", ".opencode", "opencode.json"),
        *(".mcp.json", ".vscode", ".devcontainer", ".envrc"),
    )
)
"""Names, in lower case, at any depth of a project."""
KEY_FILE = re.compile(r"\.envrc|.*\.env|\.env\.(?!(.*\.)?(example|sample|template|dist)$).*", re.I)

_HOME_STORES = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".pki", ".Xauthority"),
    *(".aws", ".azure", ".oci", ".kube", ".docker", ".vault-token", ".terraformrc"),
    *(".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json", ".s3cfg", ".boto"),
    *(".netrc", ".git-credentials", ".pgpass", ".my.cnf", ".npmrc", ".pypirc", ".gem/credentials"),
    *(".cargo/credentials", ".cargo/credentials.toml", ".cache/huggingface/token"),
    *(".claude.json", ".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json"),
    *(".local/share/opencode/auth.json", ".mcp-auth", ".tasak/auth.json", ".local/state/taskp"),
    *(".bash_history", ".zsh_history", ".python_history", ".psql_history", ".mysql_history"),
    *(".local/share/fish/fish_history", ".mozilla", ".thunderbird"),
    *("Library/Keychains", "Library/Cookies", "Library/Safari", "Library/Mail"),
    *("Library/Application Support/Google/Chrome", "Library/Application Support/Firefox"),
)
_CONFIG_STORES = (
    *("gcloud", "gh", "hub", "glab-cli", "git/credentials", "github-copilot", "op", "doctl"),
    *("rclone", "sops", "containers/auth.json", "google-chrome", "chromium", "BraveSoftware"),
)
_SYSTEM_STORES = ("/etc/shadow", "/etc/ssl/private", "/run/secrets", "/var/run/secrets")
_STORE_VARIABLES = (
    *("AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AZURE_CONFIG_DIR"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "KUBECONFIG", "DOCKER_CONFIG"),
    *("GNUPGHOME", "GH_CONFIG_DIR", "NETRC", "PGPASSFILE"),
)
_GIT_CONTROL = ("hooks", "config", "config.worktree", "commondir")


def real_path(path: Path | str) -> Path:
    """`path` with every link resolved. It need not exist."""
    return Path(os.path.realpath(path))


def holds_keys(path: str | Path) -> bool:
    """Whether a file is named like those in which people keep keys, such as `.env`."""
    return bool(KEY_FILE.fullmatch(os.path.basename(path))) and os.path.isfile(path)


def is_personal(name: str) -> bool:
    """Whether an entry of the home directory configures the account, and so is in no project."""
    return name.startswith(".") or name.casefold() in ("library", "bin")


def named_stores(env: Mapping[str, str | None]) -> list[str]:
    """The paths in `KUBECONFIG` and the like."""
    texts = (env.get(name) or "" for name in _STORE_VARIABLES)
    return [path for text in texts for path in text.split(os.pathsep) if path]


def key_stores(workspace: Workspace) -> list[Path]:
    """The places that contain credentials and exist."""
    home, env = workspace.home, workspace.env
    configs = {f"{home}/.config", env.get("XDG_CONFIG_HOME") or f"{home}/.config"}
    named = [
        *(f"{home}/{name}" for name in _HOME_STORES),
        *(f"{config}/{name}" for config in configs for name in _CONFIG_STORES),
        *named_stores(env),
        *_SYSTEM_STORES,
        str(workspace.state_directory),
    ]
    if workspace.cache_directory.is_relative_to(workspace.project_root):
        named.append(
            str(workspace.cache_directory)
        )  # It contains the plans that later runs follow.
    for folder in (home, *workspace.project_root.parents):
        with suppress(OSError):
            named += [f"{folder}/{name}" for name in os.listdir(folder) if _is_env(folder, name)]
    named = [path for path in named if path not in _SYSTEM_STORES or os.access(path, os.R_OK)]
    found = {real_path(path) for path in named if os.path.isfile(path) or os.path.isdir(path)}
    return [path for path in found if not workspace.project_root.is_relative_to(path)]


def linked_git_directories(root: Path) -> list[Path]:
    """Where a work tree or submodule keeps its repository, if that names `root` in return."""
    with suppress(OSError, ValueError):
        own = real_path(root / (root / ".git").read_text().removeprefix("gitdir:").strip())
        if not (own / "commondir").exists():
            back = re.search(r"(?m)^\s*worktree = (.*)", (own / "config").read_text())
            return [own] if back and real_path(own / back[1]) == root else []
        is_ours = real_path(own / (own / "gitdir").read_text().strip()) == root / ".git"
        if is_ours and own.parent.name == "worktrees" and (own.parent.parent / "HEAD").exists():
            return [own.parent.parent]
    return []


def git_control_files(directory: str) -> Iterator[str]:
    """What makes git run programs, in a git directory and those of its modules and work trees."""
    yield from (f"{directory}/{name}" for name in _GIT_CONTROL)
    for kind in ("modules", "worktrees"):
        for inner, folders, files in os.walk(f"{directory}/{kind}"):
            if "HEAD" in files:
                folders.clear()
                yield from git_control_files(inner)


def hooks_folder(root: Path) -> Iterator[Path]:
    """The folder that the repository's `core.hooksPath` names, if any."""
    with suppress(OSError, ValueError):
        config = (root / ".git/config").read_text()
        yield from (
            root / path for path in re.findall(r'(?im)^\s*hookspath\s*=\s*"?([^"\n]+)', config)
        )


def _is_env(folder: Path, name: str) -> bool:
    return "env" in name.lower() and holds_keys(folder / name)
