import pytest

import taskp


class Recording(taskp.Frontend):
    """Keeps the notices and questions of a run, and gives the answers that it was made with."""

    def __init__(self, answers=()):
        self.answers, self.asked, self.notices = list(answers), [], []

    def ask(self, question):
        self.asked.append(question.message)
        return self.answers.pop(0) if self.answers else None

    def show(self, event):
        if isinstance(event, taskp.events.Notice):
            self.notices.append(event.text)


class Skills:
    """Writes skills in few words, and runs them in this process."""

    def __init__(self, project):
        self.project = project

    def add(self, name, head, *scripts, at=None):
        """A script may start with the attributes of its fence, as `@parallel id=a|echo a`."""
        fences = "".join(
            "```bash {}\n{}\n```\n".format(*(s[1:].split("|", 1) if s[0] == "@" else ("", s)))
            for s in scripts
        )
        self.project.skill(name, f"---\ndescription: d\n{head}\n---\n{fences}".encode(), at=at)

    def run(self, name, inputs=None, *, answers=(), cwd=".", env=None, **options):
        self.frontend = Recording(answers)
        env = self.project.env | (env or {})
        cwd = self.project.root / cwd
        return taskp.run(name, inputs, cwd=cwd, env=env, frontend=self.frontend, **options)

    def refusal(self, name, inputs=None, **options):
        with pytest.raises(taskp.TaskpError) as caught:
            self.run(name, inputs, **options)
        return caught.value

    def problems(self, name):
        workspace = self.project.workspace()
        found = taskp.skill_problems(workspace, taskp.find_skill(workspace, name), thorough=True)
        return [problem.message for problem in found]

    @property
    def said(self):
        return "\n".join(self.frontend.notices)

    @property
    def marks(self):
        file = self.project.root / "marks"
        return file.read_text().split() if file.exists() else []

    @staticmethod
    def meet(own, other):
        """A script that ends only if the other runs at the same time."""
        return f"touch {own}.here; until test -e {other}.here; do sleep 0.01; done"


@pytest.fixture
def skills(project):
    project.config(f'[lock]\ndirectory = "{project.env["TMPDIR"]}"\n', at=project.home)
    return Skills(project)
