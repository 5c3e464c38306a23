"""Template skills: start-up, many steps, many skills and much output."""

import itertools
import json
import re
import shutil

from harness import MB, Target, row

# Runners echo their commands, so each step prints something that its own text does not hold.
GREET = "printf 'hello-%s\\n'"
GREETING = "hello-world\n"
WHO = """\
inputs:
  - name: who
    type: text
    message: Who is it for?
"""


def write_skill(tool, name, steps, inputs=""):
    body = "".join(f"\nThe next step.\n\n```bash\n{step}\n```\n" for step in steps)
    head = f"name: {name}\ndescription: A skill to time\nmode: template\n{inputs}"
    tool.write(f".taskp/skills/{name}/SKILL.md", f"---\n{head}---\n\n# A skill\n{body}")


def greet(tool):
    return tool.run_skill("greet", "--set", "who=world", expect=GREETING)


def other_runner(name):
    """The one-step skill in another runner's terms: its file, the file's text and the arguments."""
    # JSON is YAML, and a JSON string is a TOML string.
    app = {"type": "cmd", "name": "Greet", "meta": {"command": ["sh", "-c", GREET + ' "$1"', "sh"]}}
    taskfile = {"version": "3", "tasks": {"greet": {"cmds": [GREET + " {{.who}}"]}}}
    shell = json.dumps(GREET + ' "$who"')
    return {
        "tasak": (
            "tasak.yaml",
            json.dumps({"apps_config": {"enabled_apps": ["greet"]}, "greet": app}),
            ["greet", "world"],
        ),
        "poe": (
            "pyproject.toml",
            f'[tool.poe.tasks.greet]\nshell = {shell}\nargs = ["who"]\n',
            ["greet", "--who", "world"],
        ),
        "go-task": ("Taskfile.yml", json.dumps(taskfile), ["greet", "who=world"]),
        "just": ("justfile", "greet who:\n    " + GREET + " {{who}}\n", ["greet", "world"]),
    }[name]


@row(
    "One-step skill",
    peers=["ts", "tasak", "poe", "go-task", "just"],
    target=Target(ratio=0.3),
    budget=25,
)
def one_step(tool):
    if tool.name in ("taskp", "ts"):
        write_skill(tool, "greet", [GREET + " {{who}}"], WHO)
        yield lambda: greet(tool)
    else:
        file, text, args = other_runner(tool.name)
        tool.write(file, text)
        yield lambda: tool.run(*args, expect=GREETING)


@row("One-step skill, first run after an edit", peers=["ts"], target=Target(ratio=1.0))
def after_an_edit(tool):
    edits = itertools.count()

    def edit_and_run():
        edit = next(edits)
        write_skill(tool, "greet", [f"printf 'edit{edit}-%s\\n' " + "{{who}}"], WHO)
        return tool.run_skill("greet", "--set", "who=world", expect=f"edit{edit}-world\n")

    yield edit_and_run


@row("One-step skill, cold cache", peers=["ts"])
def cold_cache(tool):
    write_skill(tool, "greet", [GREET + " {{who}}"], WHO)

    def forget_and_run():
        # The whole home, so that each tool loses its cache wherever it keeps it.
        shutil.rmtree(tool.home)
        tool.home.mkdir()
        return greet(tool)

    yield forget_and_run


def numbered_steps(tool, count, step="printf 'step-%s\\n' {n}"):
    numbers = [str(number) for number in range(count)]
    write_skill(tool, "steps", [step.format(n=number) for number in numbers])

    def all_ran_in_order(stdout):
        return re.findall(r"step-(\d+)", stdout.read_text()) == numbers

    return lambda: tool.run_skill("steps", expect=all_ran_in_order)


@row("100 steps", peers=["ts"], target=Target(ratio=0.5), budget=12)
def hundred_steps(tool):
    yield numbered_steps(tool, 100)


@row("300 steps", peers=["ts"], target=Target(ratio=0.65), budget=15)
def three_hundred_steps(tool):
    yield numbered_steps(tool, 300)


@row("1,000 steps", peers=["ts"], budget=15)
def thousand_steps(tool):
    yield numbered_steps(tool, 1000)


@row("1,000 steps that each export a variable", budget=15)
def exporting_steps(tool):
    yield numbered_steps(tool, 1000, "export V{n}={n}; printf 'step-%s\\n' $V{n}")


def capturing_steps(tool, attributes):
    fences = [
        f"```bash {attributes}capture=v{n}\necho value-$(({n} * 7919))\n```\n" for n in range(999)
    ]
    last = "```bash\necho {{v998}} | wc -c\n```\n"
    tool.write(".taskp/skills/steps/SKILL.md", "".join([*fences, last]))
    return lambda: tool.run_skill("steps", expect=lambda out: out.read_text().split()[-1] == "14")


@row("1,000 steps that each capture a value", budget=15)
def plain_captures(tool):
    yield capturing_steps(tool, "")


@row("1,000 steps that each capture a secret", budget=15)
def secret_captures(tool):
    yield capturing_steps(tool, "secret ")


@row("`list` with 2,000 skills, second time", peers=["ts"], target=Target(ratio=0.4), budget=18)
def many_skills(tool):
    names = {f"skill-{number:04}" for number in range(2000)}
    for name in names:
        write_skill(tool, name, [GREET + " {{who}}"], WHO)

    def all_described(stdout):
        # A broken skill is listed too, but without its description.
        text = stdout.read_text()
        listed = set(re.findall(r"skill-\d+", text))
        return listed == names and text.count("A skill to time") == len(names)

    yield lambda: tool.run("list", expect=all_described)


@row("200 MB of output", peers=["ts"], target=Target(mb=60))
def much_output(tool):
    size = 200 * MB
    # Not `yes | head`, which fails under pipefail.
    write_skill(tool, "flood", [f"{{ yes {'x' * 99} || true; }} | head -c {size}"])
    yield lambda: tool.run_skill("flood", expect=lambda stdout: stdout.stat().st_size >= size)
