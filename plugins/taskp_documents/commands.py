"""Telling the commands in a fence from the sample output around them."""

from __future__ import annotations

import re
from typing import NamedTuple

from taskp.shell import command_end

SHELLS = ("bash", "sh", "shell", "zsh", "ksh", "shellscript", "shell-script")
SESSIONS = ("console", "shell-session", "shellsession", "sh-session", "bash-session", "terminal")
_OTHER_SHELLS = ("powershell", "pwsh", "ps1", "bat", "fish", "diff", "markdown", "md")

_PROGRAMS = (
    r"sudo|cd|ls|cat|echo|printf|export|source|mkdir|cp|mv|rm|touch|chmod|chown|ln|curl|wget|tar"
    r"|unzip|grep|sed|awk|find|ssh|scp|git|gh|make|cmake|npm|npx|yarn|pnpm|bun|bunx|deno|node|pip3?"
    r"|pipx|uvx?|python[\d.]*|poetry|conda|pytest|tox|cargo|rustup|go|gem|bundle|brew|apt|apt-get"
    r"|dnf|yum|apk|docker|docker-compose|podman|helm|oc|terraform|aws|gcloud|az|bash|sh|\w+ctl"
)
_PROMPT = re.compile(
    r"(?P<indent>[ \t]*+)(?:\([\w.-]+\) ?)?"
    r"(?:[\w.-]++@[\w.-]++(?::\S*?)?|\[[\w.-]+@[^]\n]*\]|~\S*? ?)?"
    rf"(?P<sign>[$%❯>])(?:[ \t]++|$|(?=(?:{_PROGRAMS}) ))",
    re.M,
)
# A program that people type, and after it none of what such a program prints.
_KNOWN = re.compile(
    rf"(?:(?:{_PROGRAMS})(?![^ ])(?! ++(?:ERR|WARN|warn|error|notice|v?\d+\.\d|version \w*\d))"
    r"|\./[\w./-]+ )"
)
# How a command can start: an assignment, a function, a test, a group, an expansion or a program.
_START = re.compile(
    r"""[A-Za-z_]\w*+(?:\[[^]]*\])?\+?=|[\w:-]++ ?\(\)\s*+(?:[{(]|$)|function |\[\[? .*(?:-\w|=)"""
    r"""|\(\(|[{(]$|(?:[{(] ?|! )[a-z.$]|"?\$[\w({]|[.:] |<[\w -]+>(?:[ /]|$)|\\[a-z]"""
    r"|(?:[a-z_]|~/|\.{0,2}/(?!/)|\.\w|\d[a-z])[^\s:,(@]*+(?:\s|$)"
    r"|(?:Rscript|[A-Z]{2}[a-z]\w*+) [a-z./]|[A-Z]\w*+ (?::\d|--?[a-zA-Z])"
)
# Lines that start like one, and are prose, a setting, a status, a log, a listing or a table.
_PRINTED = re.compile(
    r"(?:or|and|the|then|to|total|added|found|info|warn|warning|error|ok|null)\b"
    r"""(?![-./=_(]| ["'$(-])"""
    r"|[^\s=]++ ++(?:=|=>|->|:) |\{ ?\w+:"
    r'|(?:[\w.-]+/[\w.-]+ |[\w.]+ "[^"]+" )[a-z]+ed\b|[a-z]{3,}(?<!e)ed$|done$'
    r"|v\d+\.\d|(?:level|ts|time)=\S+ ++\w+=|[-dl][-r][-w][-x][-r][-w][-x]|[\w./-]+/$"
    r"|[^\s=]++(?: {2,}+[^\s#|&\\\"'$-]\S*+(?: [^\s#]++)?){2}"
)
_DATA = re.compile(r"""\s*+(?:"[^"$]|['}/]|\.\.\.|\w+:)""")
_SHELL_SYNTAX = re.compile(r"""[\w./-]++(?: [\w./-]++){0,3} (?:--?[a-z]|[|>$]|&&)|\w+=["'$]|\{$""")
_NO_COMMAND = re.compile(r"#|\s*$|\.\.\.|(?!Rscript)[A-Z][a-z]+ [A-Za-z]+\b(?![./])")
_OUTPUT_BELOW = re.compile(r"# *(?:Ran on \d|(?:\w+ )?(?:output|result|prints):?$)", re.I)
_ANNOUNCES_OUTPUT = re.compile(
    r"\b(?:outputs?|prints|printed|(?:will|should) print"
    r"|should (?:see|get)|results?|response|looks? (?:\w+ )?like)\b",
    re.I,
)
# The prose leaves no doubt, so even a line that starts with a well-known program is output.
_INTRODUCES_OUTPUT = re.compile(
    r"^[*_> ]*+(?:(?:sample|example|expected|typical) )?output\W*$"
    r"|\boutput (?:is|will|should|would|looks?)\b.*\b(?:like|similar|following|follows)\b"
    r"|\b(?:prints|(?:it|this|which) outputs|(?:will|should) (?:print|output|see))"
    r"(?: (?:an?|the|some|following|this|output|something|like|similar|to)\b)*+\W*$",
    re.I,
)
_ASKS_TO_RUN = re.compile(
    r"\b(?:run|running|use|using|execute|type|pass|pipe|add|commands?|with|to)\b|--\w", re.I
)


class Command(NamedTuple):
    """A complete command, with the comments above it."""

    line: int
    """Counted from 0 in its fence."""
    text: str


class Reading(NamedTuple):
    """What a fence contains."""

    commands: list[Command]
    doubts: list[int]
    """The first line of each stretch that is taken for output, although no prompt says so."""


def has_prompts(text: str) -> bool:
    """Whether a fence starts with a prompt, after any comments."""
    first = re.search(r"^(?![ \t]*+(?:#|//|$))", text, re.M)
    if not (first and (prompt := _PROMPT.match(text, first.start()))):
        return False
    command = text[prompt.end() :].partition("\n")[0]
    # `>` also starts what npm prints, and a redirection.
    return bool(_KNOWN.match(command)) if prompt["sign"] == ">" else _is_command(command)


def read_fence(
    language: str, text: str, prose: str, *, is_declared: bool, writes_prompts: bool
) -> Reading:
    """The commands in a fence, given the prose above it.

    `is_declared`: its attributes say that it is there to be run. `writes_prompts`: the author does
    so in other `console` fences, so one without them shows output.
    """
    if language not in _OTHER_SHELLS and has_prompts(text):
        return _session(text)
    if language not in (*SHELLS, *SESSIONS):
        return Reading([], [])
    if language in SESSIONS and re.search(r"^[ \t]*\$ ", text, re.M):
        return _session(text)
    sentence = re.split(r"[.!?]\s|\n\n", prose.strip()[-300:])[-1]
    is_output = bool(_ANNOUNCES_OUTPUT.search(sentence)) and not _ASKS_TO_RUN.search(sentence)
    is_asked_for = is_declared or bool(re.search(r"(?i)\b(?:run|running|execute)\b", sentence))
    may_be_output = (is_output or writes_prompts) and language in SESSIONS
    if (may_be_output or _INTRODUCES_OUTPUT.search(sentence)) and not is_asked_for:
        return Reading([], [0] if _KNOWN.match(text) or language in SHELLS else [])
    is_doubtful = not is_declared and (is_output or language in SESSIONS)
    return _script(text, is_doubtful=is_doubtful, is_declared=is_declared)


def _script(text: str, *, is_doubtful: bool, is_declared: bool) -> Reading:
    """A fence without prompts contains commands, up to a line that can be none."""
    commands: list[Command] = []
    doubts: list[int] = []
    at = start = number = first = 0
    in_output = is_announced = False
    after_gap = True
    while at < len(text):
        end = text.index("\n", at) + 1
        line = text[at:end].strip()
        if _OUTPUT_BELOW.match(line):
            is_announced = True
        elif not line or line.startswith("#"):
            after_gap, is_announced = True, False
        elif text.startswith("$ ", at) or (line.startswith("$ ") and not in_output):
            below = _session(text[at:]).commands
            return Reading(commands + [Command(number + n, each) for n, each in below], doubts)
        else:
            if in_output:
                runs = after_gap and not is_doubtful and bool(_KNOWN.match(text[at : end - 1]))
            else:
                is_likely = not (is_doubtful or is_announced) or bool(_SHELL_SYNTAX.match(line))
                is_sure = bool(_KNOWN.match(line)) or (is_declared and not is_announced)
                runs = is_sure or (is_likely and _is_command(line))
            if runs and line == "{" and not is_declared:  # It may as well open JSON.
                runs = not _DATA.match(text, end)
            if runs:
                # One that never ends is left for bash to refuse.
                end = command_end(text, at) or len(text)
                commands.append(Command(first, text[start:end]))
            elif not in_output:
                doubts.append(number)
            in_output, after_gap, is_announced = not runs, False, False
            start, first = end, number + text.count("\n", at, end)
        number += text.count("\n", at, end)
        at = end
    return Reading(commands, doubts if commands else doubts or _root_prompt(text.split("\n")))


def _session(text: str) -> Reading:
    """With prompts, a command is what follows one. A prompt that is indented further is output."""
    lines = text.split("\n")[:-1]
    found = [_PROMPT.match(line) for line in lines]
    signs = {prompt["sign"] for prompt in found if prompt}
    sign = next(sign for sign in "$❯%>" if sign in signs)
    margin = min(
        len(line) - len(line.lstrip()) for line in lines if line.strip() and "#" not in line[:1]
    )
    prompts = {
        number: prompt.end()
        for number, prompt in enumerate(found)
        if prompt and prompt["sign"] == sign and len(prompt["indent"]) <= margin + 1
        if sign != ">" or _KNOWN.match(lines[number], prompt.end())
    }
    commands: list[Command] = []
    done, may_span = 0, True
    for number, bound in zip(prompts, [*list(prompts)[1:], len(lines)], strict=False):
        typed = lines[number][prompts[number] :]
        if number < done or _NO_COMMAND.match(typed):
            continue
        whole = _continued(typed, lines[number + 1 : bound], margin)
        while whole is None and may_span and "<<" in typed:  # A here-document may show a prompt.
            bound += bound - number
            whole = _continued(typed, lines[number + 1 : bound], margin)
            may_span = whole is not None or bound < len(lines)
        commands.append(Command(number, whole or f"{typed}\n"))
        done = number + commands[-1].text.count("\n")
    return Reading(commands, _root_prompt(lines))


def _root_prompt(lines: list[str]) -> list[int]:
    """The first comment that may be a command after root's prompt, if there is one."""
    comments = ((number, line.strip()) for number, line in enumerate(lines))
    return [n for n, line in comments if line[:2] == "# " and _KNOWN.match(line, 2)][:1]


def _continued(typed: str, below: list[str], margin: int) -> str | None:
    """The command that starts with `typed`, without the prompts of its continuation lines."""
    below = [line.removeprefix(" " * margin) for line in below]
    if below and re.match(r">(?: |$)", below[0]):
        below = [re.sub(r"^>(?: |$)", "", line) for line in below]
    text = "\n".join([typed, *below, ""])
    return None if (end := command_end(text)) is None else text[:end]


def _is_command(line: str) -> bool:
    return bool(_KNOWN.match(line) or (_START.match(line) and not _PRINTED.match(line)))
