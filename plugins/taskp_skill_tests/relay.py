"""Under `--record`, a case's requests reach the model through two named pipes.

The case stays in its sandbox, without network or keys. Only the command itself has them.
"""

from __future__ import annotations

import json
import os
import select
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Thread

from taskp import JSON, TaskpError, describe_error, providers
from taskp.files import lock
from taskp.process import Cancel
from taskp_skill_tests.scratch import Scratch

PIPES = ("requests", "answers")
_ERRORS = {
    each.__name__: each for each in (providers.TransientError, providers.ContextOverflowError)
}
_POLL_SECONDS = 0.05


def ask(scratch: Scratch, question: JSON, cancel: Cancel) -> JSON:
    """Inside a case: the command's answer. Raises ProviderError."""
    ticket = os.urandom(8).hex()
    with _opened(scratch) as (requests, answers):
        turn = os.open(scratch.notes, os.O_RDONLY)
        try:
            while not (cancel.is_set or lock(turn, seconds=_POLL_SECONDS)):
                pass
            _send(requests, {"ticket": ticket, **question}, cancel)
            # Answers to somebody who stopped waiting are skipped.
            answer = next((a for a in _received(answers, cancel) if a["ticket"] == ticket), None)
        finally:
            os.close(turn)
    if answer is None:
        raise providers.TransientError("the request was cancelled")
    if "error" in answer:
        error = _ERRORS.get(answer["error"], providers.ProviderError)(answer["message"])
        vars(error).update(answer["details"])
        raise error
    return answer


@contextmanager
def relaying(scratch: Scratch, answer: Callable[[JSON, Cancel], JSON]) -> Iterator[None]:
    """Outside: answer requests during the block. Enter it before any case can replace a pipe."""
    ended = Cancel()

    def serve(requests: int, answers: int) -> None:
        for question in _received(requests, ended):
            try:
                reply = answer(question, ended)
            except Exception as error:
                names = (
                    ("hint", "http_status", "retry_after") if isinstance(error, TaskpError) else ()
                )
                reply = {"error": type(error).__name__, "message": describe_error(error)}
                reply["details"] = {name: getattr(error, name, None) for name in names}
            _send(answers, {**reply, "ticket": question["ticket"]}, ended)

    for name in PIPES:
        os.mkfifo(scratch.root / name, 0o600)
    with _opened(scratch) as pipes:
        thread = Thread(target=serve, args=pipes)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()


@contextmanager
def _opened(scratch: Scratch) -> Iterator[list[int]]:
    pipes = [os.open(scratch.root / name, os.O_RDWR | os.O_NONBLOCK) for name in PIPES]
    try:
        yield pipes
    finally:
        for pipe in pipes:
            os.close(pipe)


def _send(pipe: int, message: JSON, cancel: Cancel) -> None:
    rest = memoryview(f"\n{json.dumps(message)}\n".encode())
    while rest and not cancel.is_set:
        if select.select([], [pipe], [], _POLL_SECONDS)[1]:
            rest = rest[os.write(pipe, rest) :]


def _received(pipe: int, cancel: Cancel) -> Iterator[JSON]:
    held = bytearray()
    while not cancel.is_set:
        if select.select([pipe], [], [], _POLL_SECONDS)[0]:
            held += (data := os.read(pipe, 1 << 16))
            if b"\n" in data:
                *lines, held = held.split(b"\n")
                for line in lines:
                    with suppress(ValueError):  # Its sender was killed halfway.
                        yield json.loads(line)
