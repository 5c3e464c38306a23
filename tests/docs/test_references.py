"""The generated pages say what the code says."""

import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def test_the_references_are_up_to_date(tmp_path):
    subprocess.run([sys.executable, CHECKOUT / "tools/references.py", tmp_path], check=True)
    for name in ("cli.md", "config.md", "hooks.md", "api.md"):
        committed = (CHECKOUT / "docs/reference" / name).read_text()
        assert committed == (tmp_path / name).read_text(), "run: python tools/references.py"


def test_every_public_name_and_field_is_described():
    for page in (CHECKOUT / "docs/reference").iterdir():
        assert [line for line in page.read_text().split("\n") if "UNDOCUMENTED" in line] == []


def test_the_public_names_are_those_of_the_snapshot():
    listing = (
        "from api_reference import MODULES, public_names;"
        "print(*(f'{module}.{name}' for module in MODULES for name in public_names(module)))"
    )
    found = subprocess.check_output([sys.executable, "-c", listing], cwd=CHECKOUT / "tools")
    snapshot = (CHECKOUT / "tests/core/public-names.txt").read_text().split()
    assert sorted(found.decode().split()) == snapshot, "note it in CHANGELOG.md, and regenerate"
