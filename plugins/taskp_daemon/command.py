"""The `daemon` command."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import get_args

import click

from taskp import JSON, ExitCode, TaskpError, Workspace, did_you_mean
from taskp.cli import console_run, print_json, say, show, table, write_out
from taskp.files import make_private_directory
from taskp_daemon import LogLevel
from taskp_daemon.address import Address
from taskp_daemon.protocol import Channel

log_level = click.option(
    "--log-level",
    type=click.Choice(get_args(LogLevel), case_sensitive=False),
    help="How much the daemon logs.",
)
verbose = click.option("-v", "--verbose", is_flag=True, help="Short for --log-level debug.")


@click.group("daemon")
def daemon() -> None:
    """Control the daemon, which keeps MCP servers and litellm warm between runs."""


@daemon.command()
@log_level
@verbose
@click.pass_obj
def start(workspace: Workspace, log_level: str | None, verbose: bool) -> None:
    """Start the daemon, and enable automatic start."""
    address = Address(workspace)
    level = "debug" if verbose else log_level
    address.stopped.unlink(missing_ok=True)
    with _patiently(address):
        earlier = _status(address.connect())
        if not (state := earlier or _status(address.start(level))):
            raise TaskpError("the daemon exited immediately", hint="`taskp daemon logs` says why.")
    say(f"The daemon is {'already ' if earlier else ''}running (process {state['pid']}).")
    if level not in (None, state["log_level"]):
        say(f"Its log level stays {state['log_level']}; `taskp daemon restart` can change it.")
    if address.is_unwanted():
        say("TASKP_NO_DAEMON is set, so runs here will not use it.")


@daemon.command()
@click.pass_obj
def stop(workspace: Workspace) -> None:
    """Stop the daemon. It will not start automatically until the next `start`."""
    address = Address(workspace)
    make_private_directory(address.directory)
    address.stopped.touch()
    stopped = "is stopped" if _stop(address) else "was not running"
    say(f"The daemon {stopped}. It stays off until `taskp daemon start`.")


@daemon.command()
@log_level
@verbose
@click.pass_context
def restart(ctx: click.Context, log_level: str | None, verbose: bool) -> None:
    """Close its connections and start it again."""
    _stop(Address(ctx.obj))
    ctx.invoke(start, log_level=log_level, verbose=verbose)


@daemon.command()
@click.option("--json", is_flag=True, help="Print a JSON object.")
@click.pass_obj
def status(workspace: Workspace, json: bool) -> int:
    """Show its health, connections and counters. Exits 1 if it is not running."""
    address = Address(workspace)
    with _patiently(address):
        state = _status(address.connect())
    why_not = address.why_no_autostart()
    if json:
        files = {"socket": str(address.socket), "log": str(address.log)}
        print_json({"running": bool(state), "autostart": not why_not, **files, **(state or {})})
    elif state:
        show(_describe(state))
    else:
        outlook = f"will not start automatically: {why_not}" if why_not else "starts when needed"
        show(f"The daemon is not running. It {outlook}.")
    return 0 if state else ExitCode.FAILED


@daemon.command()
@click.option(
    "-n", "--lines", type=click.IntRange(0), default=50, help="Number of lines (default 50)."
)
@click.option("-f", "--follow", is_flag=True, help="Follow the log.")
@click.pass_obj
def logs(workspace: Workspace, lines: int, follow: bool) -> None:
    """Print the end of its log."""
    path = Address(workspace).log
    seen = path.read_bytes() if path.exists() else b""
    write_out(b"".join(seen.splitlines(keepends=True)[-lines:] if lines else []))
    if not (seen or follow):
        say("The log is empty. `taskp daemon restart --log-level info` logs more than errors.")
    position = len(seen)
    while follow:
        time.sleep(0.2)
        with suppress(FileNotFoundError), path.open("rb") as file:
            rotated = os.fstat(file.fileno()).st_size < position
            file.seek(0 if rotated else position)
            write_out(file.read())
            position = file.tell()


@daemon.command()
@click.argument("server", required=False)
@click.pass_obj
def ping(workspace: Workspace, server: str | None) -> None:
    """Check that the daemon responds. With SERVER, check that MCP server instead."""
    address = Address(workspace)
    started = time.monotonic()
    if server is None:
        with _patiently(address):
            if not (state := _status(address.connect())):
                raise TaskpError(
                    "the daemon is not running", hint="`taskp daemon start` starts it."
                )
        answer = f"The daemon (process {state['pid']}) answered"
    else:
        probes = dict(workspace.plugins.gather("taskp_daemon_probes", workspace=workspace))
        if server not in probes:
            hint = did_you_mean(server, probes)
            raise TaskpError(f'no server named "{server}"', code=ExitCode.NOT_FOUND, hint=hint)
        with console_run(workspace) as (frontend, cancel):
            answer = probes[server](frontend, cancel)
    show(f"{answer} in {(time.monotonic() - started) * 1000:.0f} ms.")


@contextmanager
def _patiently(address: Address) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        hint = f"end its process, or remove {address.socket} to have a new one start."
        raise TaskpError("the daemon is not responding", hint=hint) from None
    except OSError as error:
        raise TaskpError(f"cannot reach the daemon: {error}") from None


def _status(channel: Channel | None) -> JSON:
    if not channel:
        return None
    with closing(channel):
        return channel.ask(op="status")


def _stop(address: Address) -> bool:
    with _patiently(address):
        if not (channel := address.connect()):
            return False
        with closing(channel):
            if (answer := channel.ask(op="stop")) and answer["lent"]:
                say("Runs that are using it keep their connections until they end.")
            else:
                channel.receive()
    return True


def _describe(state: JSON) -> str:
    counters = ", ".join(f"{name} {count}" for name, count in state["counters"].items())
    head = f"The daemon is running: process {state['pid']}, up {state['uptime_seconds']} s"
    lines = [f"{head}, health {state['health']}.", f"Counters: {counters}."]
    if rows := [list(map(str, entry.values())) for entry in state["connections"]]:
        headings = [key.removesuffix("_seconds").upper() for key in state["connections"][0]]
        lines += ["", table([headings, *rows], header=True)]
    return "\n".join(lines)
