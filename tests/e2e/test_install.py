"""Installing as users do, outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
SOURCES = ["pyproject.toml", "README.md", "LICENSE", ".gitignore", "taskp", "plugins"]


def call(*argv, **options):
    return subprocess.run(argv, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


@pytest.fixture
def repository(tmp_path):
    """The checkout's files as they are now, committed."""
    path = tmp_path / "repository"
    path.mkdir()
    for name in SOURCES:
        (shutil.copytree if (CHECKOUT / name).is_dir() else shutil.copy)(
            CHECKOUT / name, path / name
        )
    git = ["git", "-C", path, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test", "--no-gpg-sign"]):
        call(*git, *words)
    return path


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_an_installed_taskp_runs_a_skill(project, repository, tmp_path, form):
    target = f"git+file://{repository}"
    if form == "wheel":
        call(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", repository)
        (target,) = (tmp_path / "dist").glob("*.whl")
    environment = tmp_path / "environment"
    venv.create(environment, with_pip=True)
    call(environment / "bin/pip", "install", "-q", "--no-deps", target)
    shutil.rmtree(repository)
    # The dependencies are borrowed, behind the new copy, to spare a download of all of them.
    (site,) = environment.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    shutil.copytree(CHECKOUT / ".taskp/skills/hello", project.root / ".taskp/skills/hello")
    project.command = [environment / "bin/taskp"]
    project.env.pop("PYTHONPATH")

    assert project.run("hello", "--who", "you").out.startswith("Hello, you!\n")
    assert project.run("plugins", "--check").code == 0
    packages = {"taskp", *(path.parent.name for path in CHECKOUT.glob("plugins/*/__init__.py"))}
    assert {path.parent.name for path in site.glob("taskp*/__init__.py")} == packages
    assert {f"taskp_{p['name']}" for p in project.run("plugins", "--json").json} >= packages - {
        "taskp"
    }
