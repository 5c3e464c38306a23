"""Running cases: stubs, expectations, resume and reports."""

import shutil
import signal
from pathlib import Path
from textwrap import dedent
from xml.etree import ElementTree

import psutil
import pytest

EXAMPLES = Path(__file__).parents[3] / ".taskp/skills"
DEPLOY = (
    "```bash id=apply confirm\ncat VERSION; kubectl apply -n {{env}}\n```\n",
    "```bash undo\nkubectl rollout undo app; echo rolled back >report.txt\n```\n",
    "kubectl rollout status app",
)
INPUT = "inputs: [{name: env, message: Where?}]\nrequires: [kubectl]"
BASE = """
- &base
  name: rolls back
  inputs: {env: production}
  files: {VERSION: "1.4.0"}
  approve: true
  stubs:
    kubectl:
      - {args: "rollout status *", exit: 1, stderr: timed out}
      - {args: "*"}
  expect:
    status: failed
    calls: ["kubectl apply *", "kubectl rollout undo *"]
    never: kubectl delete *
    stdout: "1.4.0"
    stderr: {matches: "^timed out$"}
    files: {report.txt: "rolled back", other: {exists: false}}
"""


def test_every_example_skill_is_fully_covered_by_passing_tests(project, suite):
    shutil.copytree(EXAMPLES, project.root / ".taskp/skills")
    result = suite.run("--json", "--coverage").json
    assert [case for case in result["cases"] if case["failures"]] == []
    assert {case["skill"] for case in result["cases"]} == {p.name for p in EXAMPLES.iterdir()}
    assert result["coverage"]["missed"] == []


@pytest.mark.parametrize("words", [[], ["-m", "agent"], ["-a", "add,no"], ["-g"]])
def test_init_writes_a_passing_test(project, suite, words):
    project.run("init", "new", *words)
    suite.passes("new")


def test_the_sample_test_stays_valid_when_the_sample_input_is_replaced(project):
    project.run("init", "new")
    path = project.root / ".taskp/skills/new/SKILL.md"
    path.write_text(path.read_text().replace("who", "version"))
    assert project.run("check").code == 0


def test_init_writes_a_passing_test_for_a_document(project, suite):
    commands = """
    git clone <repo-url> app
    cd app
    source .venv/bin/activate
    ./bin/migrate --port <port> --file <config-file>
    kubectl get pods | grep "$API_TOKEN" | sort
    """
    project.write("doc.md", f"# Set up\n\n```bash{dedent(commands)}```\n")
    project.run("init", "new", "--from", "doc.md")
    assert "kubectl: {}" in (project.root / ".taskp/skills/new/tests/cases.yaml").read_text()
    suite.passes("new")


def test_stubs_stay_first_when_a_script_changes_the_path(suite):
    cases = """
    - name: a
      files:
        bin/tool: "#!/bin/sh\\necho real"
        child: "#!/usr/bin/env bash\\nf() { PATH=$PWD/bin:$PATH; env tool $1; }; f child"
      stubs: {tool: {}}
      expect: {calls: [tool step, tool child], stdout: {equals: "inner\\nleft"}}
    """
    own_trap = "g() { echo inner; }; f() { trap 'echo left; trap - RETURN' RETURN; g; g >&2; }; f"
    step = 'export PATH=$PWD/bin:$PATH; tool step; ./child; [ -x "$(command -v tool)" ]'
    suite.write(step, own_trap, cases=cases)
    suite.passes()


def test_a_case_does_not_pass_for_the_wrong_reason(suite):
    cases = """
    - {name: missing, expect: {status: failed}}
    - {name: undo, stubs: {tool: [{args: a}, {exit: 1}]}, expect: {status: failed}}
    - {name: lacks, stubs: {tool: {exit: 1}}, expect: {error: {lacks: boom}}}
    - {name: tool, stubs: {tool: {}}, model: [{tool: bsh}, done], expect: {exit: 0}}
    - {name: args, stubs: {tool: {}}, model: [{tool: bash}, done], expect: {exit: 0}}
    - name: long
      stubs: {tool: [{args: a, run: 'echo bad; head -c 20000000 /dev/zero'}, {}]}
      model: done
      expect: {stdout: {lacks: bad}}
    - {name: meant, expect: {error: exit status 127}}
    """
    suite.write(
        "tool a", "```bash undo\ntool b\n```\n", "tool c", "```agent\nGo.\n```\n", cases=cases
    )
    counts = {name: len(found) for name, found in suite.failures().items()}
    assert counts.pop("meant") == 0 and set(counts.values()) == {1}


def test_the_prompt_has_the_projects_instructions(project, suite):
    project.write("AGENTS.md", "Use tabs.")
    suite.write("```agent\nGo.\n```\n", cases="- {name: a, model: ok, expect: {prompt: Use tabs}}")
    suite.passes()


def test_an_invalid_file_leaves_no_earlier_report(project, suite):
    report = project.write("report.xml", "<testsuites/>")
    suite.write("true", cases="- {name: a}")
    assert suite.run("--junit", "report.xml").code == 3 and not report.exists()


def test_each_kind_of_expectation_can_fail(suite):
    changes = {
        "status": "expect: {stdout: '1.4'}",
        "order": "expect: {exit: 1, calls: ['kubectl rollout undo *', 'kubectl apply *']}",
        "absent": "expect: {exit: 2, calls: kubectl apply}",
        "never": "expect: {exit: 1, never: 'kubectl * undo *', calls: []}",
        "text": "expect: {exit: 1, stdout: {equals: '1.4', lacks: '.4', matches: '^4'}}",
        "files": "expect: {exit: 1, files: {report.txt: {exists: false}, x: y, VERSION: '2'}}",
        "no rule": "stubs: {kubectl: {args: 'apply *'}}\n  expect: {status: failed}",
        "refused": "inputs: {}\n  expect: {status: failed}",
        "declined": "approve: false\n  expect: {status: stopped, calls: []}",
        "unused": "model: [hello]",
        "setup": "setup: echo broken; exit 3",
    }
    more = "".join(f"- <<: *base\n  name: {name}\n  {text}\n" for name, text in changes.items())
    suite.write(*DEPLOY, front=INPUT, cases=BASE + more)
    found = suite.failures()
    assert found.pop("status")[0][:2] == ("status", "success")
    assert "env" in found.pop("refused")[0][2]
    assert found == {
        "rolls back": [],
        "order": [("calls", "kubectl apply *, after kubectl rollout undo *", "only earlier")],
        "absent": [("exit", "2", "1"), ("calls", "kubectl apply", "no such call")],
        "never": [
            ("calls", "none", "kubectl apply -n production"),
            ("never", "no call like kubectl * undo *", "kubectl rollout undo app"),
        ],
        "text": [
            ("stdout", "exactly: 1.4", "1.4.0"),
            ("stdout", "text without: .4", "1.4.0"),
            ("stdout", "a match for: ^4", "1.4.0"),
        ],
        "files": [
            ("files: report.txt", "no such file", "it exists"),
            ("files: x", "it exists", "missing"),
            ("files: VERSION", "text that contains: 2", "1.4.0"),
        ],
        "no rule": [
            ("stubs", "a rule that fits each call", "kubectl rollout status app"),
            ("stubs", "a rule that fits each call", "kubectl rollout undo app"),
        ],
        "declined": [],
        "unused": [("model", "1 turns", "0")],
        "setup": [("setup failed with exit status 3\nbroken\n",)],
    }


def test_a_resume_has_its_own_stubs_calls_and_expectations(suite):
    front = "inputs: [{name: key, type: password, message: Key?}]"
    cases = """
    - &base
      name: recovers
      inputs: {key: sesame}
      stubs: {build: {stdout: v7}, ship: {exit: 1}}
      expect: {status: failed}
      resume:
        - expect: {status: failed, calls: ship v7 sesame}
        - stubs: {ship: {}}
          expect: {calls: ship v7 sesame, never: build}
    - {<<: *base, name: still broken, resume: {expect: {status: success}}}
    """
    suite.write("version=$(build)", 'ship "$version" {{key}}', front=front, cases=cases)
    found = suite.failures()
    assert found["recovers"] == []
    assert found["still broken"][0][:2] == ("resume: status", "success")


def test_stubs_answer_wherever_a_command_starts(project, suite):
    project.write("scripts/child.sh", "#!/bin/sh\ntool script\n").chmod(0o755)
    suite.write("tool need", name="first", cases=None)
    suite.write("tool nested", "```agent\nSay it.\n```\n", name="inner", cases=None,
                front="model: anthropic/some-model")  # fmt: skip
    front = (
        "needs: [first]\ntools: [bash]\nhooks: {before: tool before, after: tool after}\n"
        "inputs: [{name: a, message: A?, default: {run: tool input}}]"
    )
    steps = (
        "scripts/child.sh; export PATH=/usr/bin:/bin:$PATH",
        "tool step; uname; taskp run inner",
        "```python run\nimport subprocess; subprocess.run(['tool', 'python'])\n```\n",
        "```agent\nCall the tool.\n```\n",
    )
    cases = """
    - name: everywhere
      copy: [scripts]
      stubs: {tool: {stdout: x}, uname: {stdout: Plan9}}
      model: [from inside, {tool: bash, args: {command: tool model}}, done]
      expect:
        calls: [tool input, tool need, tool before, tool script, tool step, tool nested,
                tool python, tool model, tool after]
        stdout: [Plan9, from inside]
    """
    suite.write(*steps, front=front, cases=cases)
    result = suite.run("--json", "--coverage").json
    assert result["cases"][0]["failures"] == []
    assert result["coverage"]["missed"] == []


def test_a_stub_can_run_out_act_and_sit_in_a_pipe(suite):
    script = """
    for i in 1 2 3; do flaky || echo down; done
    dump --to out.txt || echo "status $?"
    head -c 1000000 /dev/zero | flaky
    printf 'a\\nb\\n' | while read -r line; do flaky "$line"; done
    """
    cases = """
    - name: rules
      stubs:
        flaky: [{times: 2, exit: 1}, {stdout: up}]
        dump: {run: 'echo dumped >"$2"; exit 4'}
      expect:
        stdout: "down\\ndown\\nup\\nstatus 4\\n"
        calls: [flaky a, flaky b]
        files: {out.txt: {equals: dumped}}
    """
    if not Path("/proc/self/fd").exists():
        script = script.replace("head -c 1000000 /dev/zero |", "")
    suite.write(script, cases=cases)
    suite.passes()


def test_nothing_is_left_for_the_next_case(project, suite):
    step = """
    test ! -e out -a ! -e ~/mark -a ! -e "$TMPDIR/mark" -a ! -e "$TASKP_SKILL_DIR/mark"
    test -z "$(command -v extra)" -o -n "${EXTRA-}"
    grep -qx original "$TASKP_SKILL_DIR/data"
    touch out ~/mark "$TMPDIR/mark" "$TASKP_SKILL_DIR/mark"
    mkdir -p locked/inner; chmod 000 locked
    [[ -z ${EDIT-} ]] || echo edited >"$TASKP_SKILL_DIR/data"
    echo ran
    """
    cases = """
    - {name: a, env: {EXTRA: "1"}, stubs: {extra: {}}, files: {in: x}, expect: {stdout: ran}}
    - {name: b, env: {EDIT: "1"}, files: {in: x}, expect: {stdout: ran}}
    - {name: c, files: {in: x}, expect: {stdout: ran}}
    """
    suite.write(step, front="sources: [in]\nlock: true", cases=cases)
    data = project.write(".taskp/skills/job/data", "original\n")
    suite.passes()
    assert data.read_text() == "original\n"
    assert not list(Path(project.env["TMPDIR"]).iterdir())


def sleepers(project):
    def is_ours(process):
        return process.info["cmdline"] == ["sleep", "4321"] and project.env["TMPDIR"] in str(
            process.info["environ"]
        )

    return list(filter(is_ours, psutil.process_iter(["cmdline", "environ"])))


def test_a_case_that_hangs_fails_and_the_next_one_runs(project, suite):
    cases = """
    - {name: hangs, timeout: 1s, env: {HANG: "1"}, expect: {status: success}}
    - {name: next, expect: {status: success}}
    """
    suite.write("sleep 4321 &", "[[ -z ${HANG-} ]] || sleep 4321", cases=cases)
    found = suite.failures()
    assert found["hangs"][0] == ("timed out after 1000 ms",)
    assert found["next"] == []
    assert not (sleepers(project) and psutil.LINUX)


def test_an_interrupt_ends_the_cases_and_deletes_their_folders(project, suite):
    suite.write("sleep 4321", cases="- {name: hangs, expect: {status: success}}")
    process = project.spawn("skill", "test", *suite.flags)
    project.wait_for(lambda: sleepers(project))
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == -signal.SIGTERM
    assert not sleepers(project)
    assert not list(Path(project.env["TMPDIR"]).iterdir())


def test_a_failure_shows_its_place_expected_got_and_the_calls(suite):
    suite.write(*DEPLOY, front=INPUT, cases=BASE.replace('stdout: "1.4.0"', "stdout: '2.0'"))
    done = suite.run()
    assert done.code == 1
    assert "✗ job: rolls back" in done.out and "0 passed, 1 failed" in done.out
    assert (
        "    .taskp/skills/job/tests/cases.yaml:1\n    stdout\n"
        "      expected  text that contains: 2.0\n      got       1.4.0\n"
        "    calls made\n      kubectl apply -n production\n"
    ) in done.out


def test_actions_keywords_and_coverage(project, suite):
    body = (
        "## action:up\n```bash\ntrue\n```\n```bash undo\ntrue\n```\n"
        "## action:down\n```bash\ntrue\n```\n"
    )
    front = "actions: {up: {}, down: {}}\nhooks: {after: 'true', on_failure: 'true'}"
    project.skill("db", f"---\ndescription: A job\n{front}\n---\n{body}")
    cases = "".join(
        f"- {{name: goes {a}, action: {a}, expect: {{exit: 0}}}}\n" for a in ("up", "down")
    )
    project.write(".taskp/skills/db/tests/a.YML", cases)
    assert list(suite.failures("db:down")) == ["goes down"]
    result = suite.run("db", "-k", "GOES U", "--coverage", "--json").json
    assert [case["skill"] for case in result["cases"]] == ["db:up"]
    missed = [(part["skill"], part["kind"], part["line"]) for part in result["coverage"]["missed"]]
    assert missed == [("db:up", "undo", 10), ("db:up", "hook", 4), ("db:down", "step", 14)]
    assert suite.run("-k", "sideways").code == 2


def test_a_skill_can_be_named_by_its_path_or_from_a_subfolder(project, suite):
    suite.write("echo here", front="mode: template", cases="- {name: a, expect: {stdout: here}}")
    shutil.copytree(project.root / ".taskp/skills/job", project.root / "ops/ship")
    (project.root / ".git").mkdir()
    assert suite.run("ops/ship", "--coverage", "--json").json["coverage"]["reached"] == 1
    suite.passes(cwd=project.root / "ops")


def test_reports_keep_text_as_text_and_have_no_secret(project, suite):
    steps = (
        "```bash secret capture=token\nvault read\n```\n",
        'curl {{pin}} "$API_TOKEN" {{token}} "$DB"; echo {{pin}} {{token}} "$API_TOKEN"',
        r"printf '<b>&]]>\033[0m\0\377'",
    )
    cases = """
    - name: 'a <"b"> & c'
      inputs: {pin: p1n-0}
      env: {API_TOKEN: t0ken, DB: "postgres://app:hunter2hunter2@db/x"}
      stubs: {vault: {stdout: s3cret-value}, curl: {}}
      expect: {calls: curl t0ken, stdout: "</failure>"}
    """
    suite.write(*steps, front="inputs: [{name: pin, type: password, message: Pin?}]", cases=cases)
    done, plain = suite.run("--json", "--junit", "out/junit.xml"), suite.run()
    xml = (project.root / "out/junit.xml").read_text()
    for secret in "p1n-0", "t0ken", "s3cret-value", "hunter2hunter2":
        assert secret not in done.out + done.err + plain.out + xml
    assert "\033" not in plain.out
    root = ElementTree.fromstring(xml)
    assert (root.get("tests"), root.get("failures")) == ("1", "1")
    assert root.find("testsuite/testcase").get("name") == 'a <"b"> & c'
    assert "<b>&]]>\\x1b[0m\\x00" in root.findtext("testsuite/testcase/failure")


def test_approve_answers_gates_and_manual_steps(suite):
    front = "inputs: [{name: sure, type: confirm, message: Sure?, gate: true}]"
    cases = """
    - {name: agrees, approve: true, expect: {stdout: finished}}
    - {name: declines, approve: false, expect: {status: stopped}}
    - {name: nobody, inputs: {sure: true}, expect: {exit: 5, error: needs confirmation}}
    """
    suite.write("```manual\nTell support.\n```\n", "echo finished", front=front, cases=cases)
    suite.passes()
