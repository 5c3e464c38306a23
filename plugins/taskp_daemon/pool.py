"""Open sessions, each leased to one client at a time."""

from __future__ import annotations

import json
import logging
import threading
import time
from collections import Counter
from dataclasses import dataclass, field

from taskp import JSON, Service, digest
from taskp.services import Session

COUNTERS = ("opened", "reused", "closed", "calls", "errors", "cancelled")
log = logging.getLogger("taskp_daemon")


@dataclass(eq=False)
class Entry:
    """One session and its record. Only its client touches it while it is leased."""

    key: str
    service: Service
    settings: JSON
    session: Session | None = None
    lent: bool = True
    opened: float = field(default_factory=time.monotonic)
    used: float = field(default_factory=time.monotonic)
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def label(self) -> str:
        """All that is ever shown of the settings."""
        return str(self.settings.get("label", "")) if isinstance(self.settings, dict) else ""

    def __str__(self) -> str:
        return f"{self.service.name} {self.label}".strip()


class Pool:
    """Sessions by service and settings. Use it from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: list[Entry] = []
        self._counts: Counter[str] = Counter()
        self._used = time.monotonic()

    def acquire(self, plugin: str, service: Service, settings: JSON) -> Entry:
        """The free entry with these settings that was used last, else a new one with no session."""
        key = digest(plugin, service.name, json.dumps(settings, sort_keys=True))
        with self._lock:
            free = [entry for entry in self._entries if entry.key == key and not entry.lent]
            if free:
                entry = max(free, key=lambda each: each.used)
                entry.lent = True
            else:
                self._entries.append(entry := Entry(key, service, settings))
        self.count(entry, "reused" if free else "opened")
        return entry

    def release(self, entry: Entry, *, keep: bool) -> None:
        """End a lease."""
        if not keep:
            self._close(entry)
        with self._lock:
            entry.lent = False
            entry.used = self._used = time.monotonic()

    def expire(self, seconds: float) -> None:
        """Start to close the sessions that nobody has wanted for so long."""
        with self._lock:
            now = time.monotonic()
            old = [e for e in self._entries if not e.lent and now - e.used >= seconds]
            for entry in old:
                entry.lent = True
        for entry in old:
            threading.Thread(target=self._close, args=[entry]).start()

    def count(self, entry: Entry, what: str) -> None:
        """Add one to a counter."""
        with self._lock:
            self._counts[what] += 1
            entry.counts[what] += 1
        log.log(
            logging.DEBUG if what in ("calls", "reused") else logging.INFO, "%s: %s", entry, what
        )

    @property
    def lent(self) -> int:
        """How many sessions are in use."""
        with self._lock:
            return sum(entry.lent for entry in self._entries)

    @property
    def idle_seconds(self) -> float:
        """For how long no session has been in use."""
        return 0 if self.lent else time.monotonic() - self._used

    def to_json(self) -> dict[str, JSON]:
        """The connections and counters of `status --json`."""
        with self._lock:
            now = time.monotonic()
            return {
                "connections": [
                    {
                        "service": entry.service.name,
                        "label": entry.label,
                        "state": "lent" if entry.lent else "idle",
                        "age_seconds": round(now - entry.opened),
                        "idle_seconds": 0 if entry.lent else round(now - entry.used),
                        "calls": entry.counts["calls"],
                        "errors": entry.counts["errors"],
                    }
                    for entry in self._entries
                ],
                "counters": {name: self._counts[name] for name in COUNTERS},
            }

    def _close(self, entry: Entry) -> None:
        try:
            if entry.session:
                entry.session.close()
        except Exception:
            log.exception("%s failed to close", entry)
        with self._lock:
            self._entries.remove(entry)
        self.count(entry, "closed")
