"""The distributions in contrib/ keep to what the plugin guide tells third parties."""

import ast
import configparser
import re
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
PUBLIC = {"taskp", *re.findall(r"`(taskp\.\w+)`", import_module("taskp").__doc__)}
FOLDERS = sorted(path.parent for path in CHECKOUT.glob("contrib/*/pyproject.toml"))
each_distribution = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


@each_distribution
def test_it_never_asks_an_index_for_taskp(folder):
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    extras = project.get("optional-dependencies", {}).values()
    wanted = [name for names in [project["dependencies"], *extras] for name in names]
    assert not [name for name in wanted if name.lower().startswith("taskp")]


@each_distribution
def test_tox_tests_it(folder):
    tox = configparser.ConfigParser()
    tox.read(CHECKOUT / "tox.ini")
    assert folder.name.removeprefix("taskp-") in tox["tox"]["env_list"].split(", ")


@each_distribution
def test_it_imports_only_public_names(folder):
    manual = "".join(page.read_text() for page in CHECKOUT.glob("docs/**/*.md"))
    first_party = {path.name for path in CHECKOUT.glob("plugins/taskp_*")}
    trees = [ast.parse(path.read_text()) for path in folder.glob("src/**/*.py")]
    assert trees
    imports = [n for tree in trees for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)]
    for module, name in [(node.module, alias.name) for node in imports for alias in node.names]:
        package = module.partition(".")[0]
        if package == "taskp":
            assert module in PUBLIC and not name.startswith("_")
            assert name in getattr(import_module(module), "__all__", [name])
        elif package in first_party:
            assert f"{module}.{name}" in manual
