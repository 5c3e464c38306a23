"""Records, batches and trust that 0.1.0 stored, in a project at /project."""

import re
import shutil
import time
from pathlib import Path

import pytest

from taskp import Scope, digest, is_trusted
from taskp.project.trust import project_claims

SAMPLES = Path(__file__).with_name("written-by-0.1.0")


@pytest.fixture
def install(project, book):
    def install(record, skill):
        text = (SAMPLES / f"{record}.jsonl").read_text().replace("/project", str(project.root))
        run_id = text[text.index("tskp_") :][:17]
        folder = book.store / digest(str(project.root))[:16]
        project.write(folder / f"{1:020}.{run_id}.jsonl", text.encode())
        project.skill(skill, (SAMPLES / f"{skill}.md").read_bytes())
        book.mend()
        return run_id

    return install


def test_a_run_resumes_and_asks_for_the_export_that_was_never_saved(project, book, install):
    run_id = install("ship", "ship")
    assert "exported REGION" in project.run("runs", "show").out
    assert "REGION from step 2" in book.refusal(run_id, env={"REGION": "other"})
    assert book.resume(run_id, "--yes").out == "1.2 app.tgz west t0ken-of-the-day\n"


def test_a_batch_resumes_with_the_row_that_failed(project, book, install):
    run_id = install("batch", "rows")
    shutil.copy(SAMPLES / "rows.csv", project.root)
    book.resume(run_id)
    assert book.marks == ["b second-pw"]


def test_a_jinja_run_with_an_unused_macro_resumes_unless_it_was_edited(project, book, install):
    run_id = install("jinja", "s")
    (record,) = book.store.glob("*/*.jsonl")

    def started(ms):
        record.write_text(re.sub(r'"at":\d+', f'"at":{ms}', record.read_text()))

    started(1)
    assert "changed since" in project.run("resume", run_id).err
    started(int(time.time() * 1000) + 1000)
    assert book.resume(run_id).out == "kept again\n"


def test_trust_still_holds(project):
    project.config((SAMPLES / "config.toml").read_bytes())
    workspace, root = project.workspace(), Path("/project")
    (claim,) = project_claims(workspace)
    claim = claim._replace(scope=Scope("local", root), path=root / ".taskp/config.toml")
    assert not is_trusted(workspace, claim)
    store = workspace.state_directory / "trust" / f"{digest(str(root))}.json"
    project.write(store, (SAMPLES / "trust.json").read_bytes())
    assert is_trusted(workspace, claim)
