"""A run that is broken at a random point and resumed has the effects of an unbroken one.

TASKP_TEST_EXAMPLES=500 makes the long proof.
"""

import os
import random
import signal
from itertools import count

import pytest

import taskp
from taskp.testing import Project
from taskp_history import resuming

EXAMPLES = int(os.environ.get("TASKP_TEST_EXAMPLES", "8"))
# Each step starts with this. The file `break-ID` makes it end its run once, before any effect.
TRAP = "if [[ -e break-{id} ]]; then how=$(<break-{id}); rm break-{id}; . ./$how; fi"
BREAKS = {
    "fail": "touch again-{id}; exit 1",
    "cancel": "kill -TERM $(<pid); sleep 30",
    "kill": "kill -KILL $(<pid) $PPID; exit 1",
}


class Runbooks:
    """Random skills. Each step appends all that it can see to its own file; an undo removes it."""

    def __init__(self, seed):
        self.chance, self.skills, self.breakable = random.Random(seed), {}, []
        self._ids = count()
        self.has_undo = self.chance.random() < 0.4
        self.top = self._skill(depth=0)

    def _skill(self, depth, exports=None):
        chance, name = self.chance, f"s{next(self._ids)}"
        keys, seen = ["description: d", "inputs: [{name: who, default: me}]"], ["{{who}}"]
        if depth == 0 and chance.random() < 0.4:
            needs = [self._skill(1, seen) for _ in range(chance.randint(1, 2))]
            keys.append(f"needs: [{', '.join(needs)}]")
        steps = [self._step(depth, seen) for _ in range(chance.randint(2, 5 - depth))]
        if exports is not None:
            steps.append(self._fence("", f"export N_{name}=of-{name}", seen))
            exports.append(f"$N_{name}")
        self.skills[name] = "---\n{}\n---\n{}".format("\n".join(keys), "\n".join(steps))
        return name

    def _fence(self, attributes, code, seen, undo=True):
        step = next(self._ids)
        file = f"effects/{step}-{{{{who}}}}"
        # A resume is told to repeat a step beside the one that was cut off, or without an undo.
        may_repeat = attributes == "parallel" or (self.has_undo and not undo)
        effect = f"echo {' '.join(seen)} {'>' if may_repeat else '>>'}{file}"
        trap = TRAP.format(id=step)
        if "retry" in attributes:
            trap += f"; if [[ -e again-{step} ]]; then rm again-{step}; exit 1; fi"
        self.breakable.append(step)
        text = f"```bash {attributes}\n{trap}\n{code}\n{effect}\n```\n"
        # An undo must see what its step saw, or it removes nothing.
        check = f'[[ $(echo {" ".join(seen)}) != "$(<{file})" ]] || rm {file}'
        return text + (f"```bash undo\n{check}\n```\n" if undo and self.has_undo else "")

    def _step(self, depth, seen):
        chance, n = self.chance, self.chance.randint(0, 1)
        kinds = ["variable", "export", "array", "function", "capture", "secret", "if", "retry"]
        kinds += ["parallel", "secret capture"] + ["child", "child", "batch"] * (depth == 0)

        def see(*words):
            seen.extend(word for word in words if word not in seen)

        match chance.choice(kinds):
            case "variable":
                see(f"$v{n}")
                return self._fence("", f"v{n}=${{v{n}-}}x", seen)
            case "export":
                see(f"$(printenv E{n})")
                return self._fence("", f"export E{n}={chance.randint(0, 99)}", seen)
            case "array":
                see('"${list[@]}"')
                return self._fence("", f"list+=('a {n}')", seen)
            case "function":
                see("$(f)")
                return self._fence("", f"f() {{ echo f{chance.randint(0, 99)}${{v0-}}; }}", seen)
            case "capture":
                text = self._fence(f"capture=c{n}", f"echo {chance.randint(0, 99)}", seen, False)
                see(f"{{{{c{n}}}}}")
                return self._without_effect(text)
            case "secret":
                code = f"export TOKEN{n}=$(echo t0k3n-{chance.randint(1000, 9999)} | rev)"
                text = self._without_effect(self._fence("secret", code, seen, False))
                see(f"$TOKEN{n}")
                return text
            case "secret capture":
                code = f"echo t0k3n-{chance.randint(1000, 9999)} | rev"
                text = self._without_effect(self._fence(f"secret capture=p{n}", code, seen, False))
                see(f"{{{{p{n}}}}}")
                return text
            case "if":
                sign = chance.choice(["==", "!="])
                return f'{{{{#if who {sign} "me"}}}}\n{self._fence("", ":", seen)}{{{{/if}}}}\n'
            case "retry":
                return self._fence("retry=1", ":", seen)
            case "parallel":
                return "".join(self._fence("parallel", ":", seen) for _ in range(2))
            case "child":
                child = self._skill(depth + 1)
                self.skills[child] += "```bash\necho said-{{who}}\n```\n"
                see("$out")
                return self._fence("", f"out=$(taskp run {child} -q --who child)", seen, False)
            case _:
                child = self._skill(depth + 1)
                code = f"taskp run {child} --each rows.csv -q | grep -c success >lines-{child}"
                return self._fence("", code, [*seen, f"$(<lines-{child})"], False)

    def _without_effect(self, text):
        """It may run again, for its value or below an undone step."""
        return text[: text.rindex("\necho ")] + "\n```\n"

    def install(self, base):
        base.mkdir()
        project = Project(base)
        for name, text in self.skills.items():
            project.skill(name, text.encode())
        project.write("rows.csv", "who\nann\nbob\n")
        (project.root / "effects").mkdir()
        return project


def effects(project):
    return {path.name: path.read_text() for path in (project.root / "effects").iterdir()}


@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_resume_gives_what_an_unbroken_run_gives(tmp_path, seed):
    books = Runbooks(seed)
    unbroken, broken = books.install(tmp_path / "unbroken"), books.install(tmp_path / "broken")
    result = taskp.run(books.top, cwd=unbroken.root, env=unbroken.env)
    assert result.ok, result.log

    how, step = books.chance.choice(["fail", *BREAKS]), books.chance.choice(books.breakable)
    broken.write(how, BREAKS[how].format(id=step))
    broken.write(f"break-{step}", how)
    broken.command = ["bash", "-c", 'echo $$ >pid; exec "$@"', "-", *broken.command]
    first = broken.run("run", books.top)
    if (broken.root / f"break-{step}").exists():  # A condition skipped the step.
        assert first.code == 0, first
    else:
        assert first.code == {"fail": 1, "cancel": -signal.SIGTERM, "kill": -signal.SIGKILL}[how]
        other_shell = broken.env | {"E0": "stale", "E1": "stale", "TOKEN0": "stale"}
        workspace, outcomes = taskp.Workspace(broken.root, other_shell), []

        def resume():
            try:
                accept = ["interrupted", "repeat"]
                with resuming(workspace, None, taskp.Frontend(), accept=accept) as (request, there):
                    outcomes.append(taskp.execute(request, there))
            except taskp.TaskpError as error:
                if "still running" not in error.message:
                    raise
            return outcomes

        broken.wait_for(resume)
        assert outcomes[0].ok, f"{outcomes[0].error}\n{outcomes[0].log}"
    assert effects(broken) == effects(unbroken), first.err
    stored = [*broken.home.rglob("*.jsonl"), *broken.home.rglob("tskp_*/*")]
    assert not any("-n3k0t" in path.read_text() for path in stored)
