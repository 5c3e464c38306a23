import pytest

from taskp_sandbox.api import find_backend


class Suite:
    """Writes the skill `job` with its cases, and runs them: in a sandbox wherever one works."""

    def __init__(self, project):
        self.project = project
        self.flags = [] if find_backend(project.workspace()) else ["--no-sandbox"]

    def write(self, *steps, cases, front="", name="job", at=None):
        fences = "".join(s if s.startswith("`") else f"```bash\n{s}\n```\n" for s in steps)
        path = self.project.skill(name, f"---\ndescription: A job\n{front}\n---\n{fences}", at=at)
        return self.project.write(path.with_name("tests") / "cases.yaml", cases) if cases else path

    def run(self, *words, **options):
        return self.project.run("skill", "test", "--jobs", "1", *self.flags, *words, **options)

    def failures(self, *words, **options):
        """Each case's failures by its name."""
        done = self.run("--json", *words, **options)
        assert done.json["cases"], done.err
        assert done.code == bool(done.json["failed"])
        return {
            case["name"]: [tuple(filter(None, each.values())) for each in case["failures"]]
            for case in done.json["cases"]
        }

    def passes(self, *words, **options):
        done = self.run(*words, **options)
        assert done.code == 0, done.out + done.err


@pytest.fixture
def suite(project):
    return Suite(project)
