"""Every plugin is registered, and is held to the import contracts."""

import configparser
import tomllib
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
        ("importlinter:contract:public", "source_modules"),
        ("importlinter:contract:independent", "modules"),
    ]:
        assert set(contracts[section][key].split()) - {"taskp"} == PACKAGES
