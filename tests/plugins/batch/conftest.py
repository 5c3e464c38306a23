import json

import pytest

MARK = "echo {{name}} >>marks"


class Batch:
    """The skill `s` and the file `rows.csv`."""

    def __init__(self, project):
        self.project = project

    def skill(self, *steps, inputs="{name: name}", keys=""):
        """A step is its code, or its fence's attributes and its code."""
        pairs = (("", step) if isinstance(step, str) else step for step in steps or [MARK])
        body = "".join(f"```bash {attributes}\n{code}\n```\n" for attributes, code in pairs)
        head = f"---\ndescription: d\ninputs: [{inputs}]\n{keys}\n---\n"
        self.project.skill("s", (head + body).encode())

    def rows(self, content):
        self.project.write("rows.csv", content.encode() if isinstance(content, str) else content)

    def run(self, *words, **options):
        return self.project.run("run", "s", "--each", "rows.csv", *words, **options)

    def spawn(self, *words):
        return self.project.spawn("run", "s", "--each", "rows.csv", *words)

    def refusal(self, *words, code=1, **options):
        done = self.run(*words, **options)
        assert (done.code, done.out, self.marks) == (code, "", []), done.err
        return done.err

    @staticmethod
    def lines(out):
        """The JSON lines, in the order of the rows."""
        out = out if isinstance(out, str) else out.decode()
        return sorted(map(json.loads, out.split("\n")[:-1]), key=lambda line: line["row"])

    def column(self, out, key):
        return [line[key] for line in self.lines(out)]

    @property
    def marks(self):
        path = self.project.root / "marks"
        return path.read_text().split() if path.exists() else []

    @property
    def stored(self):
        """All that taskp has written below home."""
        return b"".join(p.read_bytes() for p in self.project.home.rglob("*") if p.is_file())


@pytest.fixture
def batch(project):
    made = Batch(project)
    made.skill()
    yield made
    (project.root / "go").touch()  # Ends a step that has outlived taskp.
