"""Commands that open another shell, in which a reader would type the commands after them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from taskp_documents.placeholders import read_script

_SHELL = re.compile(r"""(?:.*/)?(?:(?:ba|z|k|da|a|fi|t?c)?sh|"?\$\{?SHELL\}?"?)""")
_SYSTEM_IMAGE = re.compile(
    r"(?:.*/)?(?:ubuntu|debian|alpine|fedora|centos|busybox|archlinux|\w+linux|netshoot)(?::.*)?"
)
_CONTAINERS = ("docker", "podman", "nerdctl", "docker-compose", "kubectl", "oc", "crictl", "lxc")
_SUBCOMMANDS = (
    "adb shell",
    "aws ssm start-session",
    "colima ssh",
    "devbox shell",
    "distrobox enter",
    "docker-machine ssh",
    "fly ssh console",
    "gcloud compute ssh",
    "hatch shell",
    "limactl shell",
    "machinectl shell",
    "minikube ssh",
    "multipass shell",
    "nix develop",
    "nix shell",
    "nix-shell",
    "pipenv shell",
    "pixi shell",
    "podman machine ssh",
    "poetry shell",
    "toolbox enter",
    "vagrant ssh",
)
# Spares most commands being parsed.
_MAY_OPEN = re.compile(r"sh|SHELL|su|doas|newgrp|root|enter|exec|run|debug|attach|develop|session")
_FUNCTION = re.compile(r"^[ \t]*+(?:function |[\w-]++ ?\(\))", re.M)
_GIVES_COMMAND = re.compile(r"-[a-z]*c|-C|--(?:command|run|help|version)(?:=.*)?")


def opens_shell(command: str) -> bool:
    """Whether a command leaves its reader at the prompt of another shell."""
    if not _MAY_OPEN.search(command) or _FUNCTION.search(command):
        return False
    commands = read_script(command).outline.commands
    return any(_opens(each.words) for each in commands if not each.is_redirected)


def leaves_shell(command: str) -> bool:
    """Whether a command is a bare `exit` or `logout`."""
    return re.sub(r"#.*", "", command).strip() in ("exit", "logout")


def _opens(words: Sequence[str]) -> bool:
    if not words:
        return False
    program, rest = words[0].rpartition("/")[2], words[1:]
    gives_command = any(map(_GIVES_COMMAND.fullmatch, rest))
    if _SHELL.fullmatch(words[0]):
        return not (gives_command or _operands(rest, ""))
    match program:
        case "exec" | "env" | "time" | "nsenter":
            command = [word for word in _operands(rest, "tSG") if "=" not in word]
            return _opens(command) or (program == "nsenter" and not command)
        case "sudo" | "doas":
            if command := _operands(rest, "ugpCDhRT", ("--user", "--group")):
                return _opens(command)
            return any(re.fullmatch(r"-[A-Za-z]*[is][A-Za-z]*|--login|--shell", w) for w in rest)
        case "su" | "newgrp":
            return not gives_command
        case "ssh" | "mosh" | "autossh":
            operands = _operands(rest, "BbcDEeFIiJLlMmOoPpQRSWw")
            command = _operands(operands[1:], "BbcDEeFIiJLlmOoPpQRSWw")
            if any(re.match(r"-[46AaCqvXxY]*[NfnGOQTVW]", word) for word in rest) and not command:
                return False
            return bool(operands) and (not command or _opens(" ".join(command).split()))
        case "chroot":
            command = _operands(rest, "")
            return len(command) == 1 or _opens(command[1:])
    if program in (*_CONTAINERS, "incus"):
        return _enters_container(rest)
    for prefix in _SUBCOMMANDS:
        if f"{' '.join(words[:3])} ".startswith(f"{prefix} "):
            is_remote = prefix in ("adb shell", "minikube ssh") and _operands(words[2:], "n")
            return not (gives_command or is_remote or "--" in rest[:-1])
    return False


def _enters_container(words: Sequence[str]) -> bool:
    verb = next((w for w in words if w in ("exec", "run", "debug", "rsh", "attach")), None)
    if verb is None or "-d" in words or "--detach" in words:
        return False
    if "--" in words:
        return _opens(words[words.index("--") + 1 :])
    after = words[words.index(verb) + 1 :]
    if verb in ("debug", "attach") or (verb != "run" and len(_operands(after, "cn")) == 1):
        return True
    last = next((word for word in reversed(after) if not word.startswith("-")), "")
    if _SHELL.fullmatch(last):
        return True
    has_terminal = any(re.fullmatch(r"-[a-z]*(?:it|ti)[a-z]*|-t|--tty", word) for word in after)
    entry = re.search(r"--entrypoint[= ](\S+)", " ".join(after))
    has_shell = _SYSTEM_IMAGE.fullmatch(last) or (entry and _SHELL.fullmatch(entry[1]))
    return has_terminal and bool(has_shell) and "-c" not in after


def _operands(words: Sequence[str], valued: str, long: Sequence[str] = ()) -> list[str]:
    """The words from the first that is not an option. The letters in `valued` take a value."""
    at = 0
    while at < len(words) and words[at].startswith("-"):
        word = words[at]
        first = next((n for n, letter in enumerate(word) if letter in valued), None)
        at += 1 + (word in long or (first == len(word) - 1 and word[1] != "-"))
    return list(words[at:])
