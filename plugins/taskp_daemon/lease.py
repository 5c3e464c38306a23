"""The daemon's side of one lease: serving a client's requests until it hangs up."""

from __future__ import annotations

import threading
from contextlib import suppress

from taskp import JSON, TaskpError
from taskp.process import Cancel
from taskp_daemon.pool import Entry, Pool, log
from taskp_daemon.protocol import Channel, pack_error


class Lease:
    """One client's use of one session."""

    def __init__(self, pool: Pool, entry: Entry, channel: Channel) -> None:
        self._pool, self._entry, self._channel = pool, entry, channel
        self._cancel = Cancel()
        self._calling = False

    def serve(self) -> bool:
        """Serve the client, and say whether the session is fit to be leased again."""
        worker = None
        self._channel.send(lent=True)
        # Opening now lets the service warm up. If it fails, the first call will say so.
        with suppress(Exception):
            self._open()
        # Calls run on other threads than this one, which must see the client leave.
        while message := self._channel.receive():
            if worker:
                worker.join()
            self._calling = True
            worker = threading.Thread(target=self._call, args=[message["request"]])
            worker.start()
        if interrupted := self._calling:
            self._pool.count(self._entry, "cancelled")
            self._cancel.set()
        if worker:
            worker.join()
        return self._entry.session is not None and not interrupted

    def _open(self) -> None:
        entry = self._entry
        if not entry.session:
            with self._channel.pulsing():
                entry.session = entry.service.open(entry.settings)

    def _call(self, request: JSON) -> None:
        self._pool.count(self._entry, "calls")
        failure = None
        try:
            self._open()
            assert self._entry.session
            with self._channel.pulsing():
                for reply in self._entry.session.call(request, self._cancel):
                    with suppress(ConnectionError):  # The other thread sees that too, and cancels.
                        self._channel.send(reply=reply)
        except Exception as error:
            failure = pack_error(error)
            if not self._cancel.is_set:
                self._pool.count(self._entry, "errors")
                if not isinstance(error, TaskpError):
                    log.exception("%s crashed", self._entry)
        self._calling = False
        with suppress(OSError):
            self._channel.send(end=failure)
