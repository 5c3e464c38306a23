"""`@record`."""

import inspect
from dataclasses import field, replace

import pytest

from taskp import Step, record


@record
class Port:
    number: int
    tags: list = field(default_factory=list)

    def __post_init__(self):
        if self.number < 1:
            raise ValueError("no such port")


def test_post_init_runs():
    assert Port(number=80).number == 80
    with pytest.raises(ValueError, match="no such port"):
        replace(Port(number=80), number=0)


def test_the_signature_lists_the_fields():
    assert str(inspect.signature(Port)) == "(*, number: int, tags: list = [])"
    assert list(inspect.signature(Step).parameters)[:2] == ["kind", "template"]


def test_wrong_fields_are_named():
    with pytest.raises(TypeError, match="Port has no 'name' and needs 'number'"):
        Port(name="http")
