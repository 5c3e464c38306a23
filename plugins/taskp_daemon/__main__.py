"""The daemon's process. `Address.start` runs it, with its options as JSON."""

from __future__ import annotations

import json
import logging
import os
import signal
import sys
from logging.handlers import RotatingFileHandler

from taskp import Workspace
from taskp_daemon.address import Address
from taskp_daemon.pool import log
from taskp_daemon.server import Daemon

LOG_LIMIT = 2_000_000


def main() -> None:
    """Detach from whoever started us, and serve."""
    if os.fork():
        os._exit(0)
    options = json.loads(sys.argv[1])
    workspace = Workspace(warn=log.warning)
    handler = RotatingFileHandler(Address(workspace).log, maxBytes=LOG_LIMIT, backupCount=1)
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(message)s")
    # Only our own logger follows the level: libraries log arguments and addresses below warnings.
    log.setLevel(options["log_level"].upper())
    daemon = Daemon(workspace, options)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: daemon.terminate())
    daemon.serve()


if __name__ == "__main__":
    main()
