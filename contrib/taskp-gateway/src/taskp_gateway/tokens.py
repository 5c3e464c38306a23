"""Getting a token from the user's command, and keeping it until it expires."""

from __future__ import annotations

import json
import re
import shlex
import time
from contextlib import suppress
from datetime import datetime

from filelock import FileLock, Timeout

from taskp import TaskpError, digest
from taskp.files import make_private_directory, write_atomically
from taskp.process import Streams, run_process
from taskp.providers import ChatRequest
from taskp_gateway.settings import Gateway

COMMAND_SECONDS = 60
MARGIN_SECONDS = 30
OUTPUT_LIMIT = 100_000


def current_token(request: ChatRequest, gateway: Gateway, refused: str | None = None) -> str:
    """The stored token, or a new one if that has expired or is the `refused` one."""
    folder = make_private_directory(request.workspace.state_directory / "gateway")
    path = folder / f"{digest(repr(gateway))}.json"
    # Runs that start together wait for one command, rather than each sign in.
    lock = FileLock(path.with_suffix(".lock"), mode=0o600)
    while not request.cancel.is_set:
        with suppress(Timeout), lock.acquire(timeout=0.2):
            with suppress(OSError, ValueError, TypeError):
                token, expiry = json.loads(path.read_bytes())
                if token != refused and time.time() + MARGIN_SECONDS < expiry:
                    return str(token)
            path.unlink(missing_ok=True)
            token, expiry = _issue(request, gateway)
            write_atomically(path, json.dumps([token, expiry]).encode(), private=True)
            return token
    raise TaskpError("stopped while waiting for a token")


def _issue(request: ChatRequest, gateway: Gateway) -> tuple[str, float]:
    def failure(what: str) -> TaskpError:
        # Whatever it printed may hold a token that we cannot recognise, so none of it is shown.
        hint = f"to see why, run `{shlex.join(gateway.command)}` in {gateway.directory}."
        return TaskpError(f"the gateway's token command {what}", hint=hint)

    def keep(data: bytes) -> None:
        output.extend(data)
        if len(output) > OUTPUT_LIMIT:
            raise failure("printed far more than a token")

    output, started = bytearray(), time.time()
    ended = run_process(
        gateway.command,
        cwd=str(gateway.directory),
        env={**request.workspace.env, "PWD": str(gateway.directory)},
        streams=Streams(stdout=keep, stderr=lambda data: None),
        cancel=request.cancel,
        timeout_ms=COMMAND_SECONDS * 1000,
    )
    if ended.timed_out:
        raise failure(f"did not finish in {COMMAND_SECONDS} s")
    if ended.code or ended.cancelled:
        raise failure(f"failed with status {ended.code}")
    usual = request.workspace.config["gateway.token_seconds"] + MARGIN_SECONDS
    try:
        return _parse(output.decode("utf-8-sig").strip(), started, usual)
    except (ValueError, TypeError, KeyError):
        raise failure("printed neither a token nor JSON with a token and a valid expiry") from None


def _parse(text: str, now: float, usual_seconds: float) -> tuple[str, float]:
    fields = json.loads(text) if text.startswith("{") else {"token": text}
    token = fields.get("access_token") or fields["token"]
    if not re.fullmatch(r"[!-~]+", token):
        raise ValueError
    if (moment := fields.get("expires_at")) is None:
        return token, now + float(fields.get("expires_in", usual_seconds))
    if isinstance(moment, str):
        return token, datetime.fromisoformat(moment).timestamp()
    return token, float(moment)
