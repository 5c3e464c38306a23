import pytest

from taskp.cli import duration


@pytest.mark.parametrize(
    ("milliseconds", "said"),
    [
        (999, "999 ms"),
        (1000, "1.0 s"),
        (59_940, "59.9 s"),
        (59_960, "1 min 0 s"),
        (61_400, "1 min 1 s"),
        (119_600, "2 min 0 s"),
    ],
)
def test_a_duration_never_has_sixty_seconds(milliseconds, said):
    assert duration(milliseconds) == said
