import random

import pytest

from taskp.durations import format_duration, parse_duration
from taskp.validation import Seconds, validate


@pytest.mark.parametrize(
    ("text", "milliseconds"),
    [("30", 30), ("30s", 30_000), ("5M", 300_000), ("1h 30m", 5_400_000), ("1.1s", 1100)],
)
def test_a_duration_takes_units(text, milliseconds):
    assert parse_duration(text) == milliseconds


@pytest.mark.parametrize("text", ["", "0", "0s", "-5s", "s", "5x", "1h30", "1.5", "٣", "99999999d"])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="is "):
        parse_duration(text)


def test_a_formatted_duration_reads_back():
    rng = random.Random(1)
    for _ in range(300):
        milliseconds = rng.randint(1, 999) * rng.choice([1, 500, 1000, 60_000, 3_600_000])
        assert parse_duration(format_duration(milliseconds)) == milliseconds


def test_a_setting_keeps_its_own_unit():
    assert [validate(Seconds, given)[0] for given in (90, "15m", True)] == [90, 900, None]


@pytest.mark.parametrize(
    ("front", "attribute", "limit", "warns"),
    [
        ("", "timeout=30", "30ms", True),
        ("timeout: 30\n", "", "30ms", True),
        ("", "timeout=30s", "30s", False),
        ("timeout: 30ms\n", "", "30ms", False),
        ("timeout: 2h\n", "timeout=60000", "1m", False),
    ],
)
def test_a_small_bare_timeout_gets_a_warning(project, front, attribute, limit, warns):
    project.skill("s", f"---\ndescription: d\n{front}---\n```bash {attribute}\ntrue\n```\n")
    outcome = project.run("s", "--dry-run")
    assert f"timeout={limit}]" in outcome.out
    assert ("means 30 milliseconds; write 30s" in outcome.err) == warns
