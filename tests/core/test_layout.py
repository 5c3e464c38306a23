"""Every plugin is registered, and is held to the import contracts."""

import ast
import configparser
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
PACKAGES = {path.parent.name for path in CHECKOUT.glob("plugins/*/__init__.py")}


def test_every_plugin_has_an_entry_point_of_its_name():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    assert project["entry-points"]["taskp"] == {p.removeprefix("taskp_"): p for p in PACKAGES}


def test_every_plugin_is_under_the_import_contracts():
    contracts = configparser.ConfigParser()
    contracts.read(CHECKOUT / ".importlinter")
    for section, key in [
        ("importlinter", "root_packages"),
        ("importlinter:contract:independent", "modules"),
    ]:
        assert set(contracts[section][key].split()) - {"taskp"} == PACKAGES


def test_every_import_is_a_declared_dependency_and_every_dependency_is_used():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    required = project["dependencies"] + project["optional-dependencies"]["litellm"]
    declared = {re.match(r"[\w-]+", line)[0] for line in required}
    sources = [*CHECKOUT.glob("taskp/**/*.py"), *CHECKOUT.glob("plugins/**/*.py")]
    modules = set()
    for node in (node for path in sources for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            modules.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            modules.add(node.module.partition(".")[0])
    foreign = modules - sys.stdlib_module_names - PACKAGES - {"taskp", "pytest"}
    owners = packages_distributions()
    assert {owners[module][0].lower().replace("_", "-") for module in foreign} == declared
