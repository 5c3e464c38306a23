import pytest

import taskp


class Reader(taskp.Frontend):
    """A person who gives these answers, in order."""

    def __init__(self, *answers):
        self.answers, self.questions = list(answers), []

    def ask(self, question):
        self.questions.append(question)
        return self.answers.pop(0)


@pytest.fixture
def reader():
    return Reader


@pytest.fixture
def run(project):
    """Run a text as doc.md; with `--yes` unless there is a front end."""

    def run(text, inputs=None, *, ref="doc.md", env=None, **request):
        project.write("doc.md", text)
        frontend = request.pop("frontend", None)
        request = taskp.Request(skill=ref, inputs=inputs or {}, **{"yes": not frontend} | request)
        workspace = taskp.Workspace(project.root, project.env | (env or {}))
        return taskp.execute(request, workspace, frontend)

    return run


@pytest.fixture
def read(project):
    """The skill that a text is, and the text of each of its scripts."""

    def read(text):
        project.write("doc.md", text.encode())
        skill = taskp.find_skill(project.workspace().uncached(), "doc.md")
        scripts = skill.settings["document"]
        return skill, ["".join(text for text, _ in each["pieces"]) for each in scripts]

    return read
