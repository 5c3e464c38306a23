"""Runs a step's template, and turns what it wrote into text and slots."""

from __future__ import annotations

import traceback

from taskp import JSON, Parts, Place, Slot, TaskpError, Value, Values, make_slot
from taskp_jinja.fragments import Printed, pieces_of, variable
from taskp_jinja.programs import START, Program, program
from taskp_jinja.sandbox import EVALUATION, SANDBOX, Evaluation


def render(code: JSON, values: Values, path: str) -> Parts | None:
    """The step's parts; None if a condition around it leaves it out."""
    compiled = program(code)
    seed = values.get("__run_id__", Value("")).text
    # A variable that is set in only one branch keeps an input's value in the other.
    values = {name: values[name] for name in (*compiled.names, *compiled.own) if name in values}
    secrets = {name for name, value in values.items() if value.secret}
    pieces = _run(compiled, values, path, seed, secretive=bool(secrets))
    # A filter can change a secret past recognition, so secrecy follows names and not text.
    if secrets & compiled.passed_on:
        secrets |= compiled.own

    def slot(piece: Printed) -> Slot:
        secret = bool(secrets) if piece.names is None else not secrets.isdisjoint(piece.names)
        filters = [piece.binding] if piece.binding else []
        place = Place(path, piece.line)
        name = ", ".join(piece.names or ["..."])
        return make_slot(name, Value(piece.text, secret=secret), filters, place)

    for at, piece in enumerate(pieces, 1):
        if isinstance(piece, Printed) and piece.names == (START,):
            return [p if isinstance(p, str) else slot(p) for p in pieces[at:]]
    return None


def _run(
    compiled: Program, values: Values, path: str, seed: str, *, secretive: bool
) -> list[str | Printed]:
    context = {name: variable(value) for name, value in values.items()}
    context |= {name: SANDBOX.functions[name] for name in compiled.functions}
    context |= {START: "", EVALUATION: Evaluation(seed)}
    try:
        return pieces_of(compiled.template.generate(context))
    except Exception as error:  # An expression can raise whatever Python can.
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == "<template>"]
        # Python's messages quote the values that they are about.
        reason = type(error).__name__ if secretive else str(error) or type(error).__name__
        raise TaskpError(
            f"jinja cannot render this text: {reason}",
            place=Place(path, lines[-1] if lines else 0),
            hint="captures and text inputs are strings: use |int or |words for a number or a list.",
        ) from None
