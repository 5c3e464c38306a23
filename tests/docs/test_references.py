"""The generated pages say what the code says."""

import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def test_the_references_are_up_to_date(tmp_path):
    subprocess.run([sys.executable, CHECKOUT / "tools/references.py", tmp_path], check=True)
    for name in ("cli.md", "config.md", "hooks.md"):
        committed = (CHECKOUT / "docs/reference" / name).read_text()
        assert committed == (tmp_path / name).read_text(), "run: python tools/references.py"
