"""A real scheduler and real workers, on loopback and without dashboards."""

import json
import subprocess
import sys
from contextlib import closing

import pytest
from distributed import Client

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """Each worker has one thread, and a directory, a home and a WORKER variable of its own."""

    def __init__(self, project, base):
        self._project, self._base = project, base
        self.processes = {}
        contact = base / "scheduler.json"
        self._start("scheduler", "scheduler", "--port", "0", "--scheduler-file", str(contact))
        project.wait_for(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        self.address = json.loads(contact.read_text())["address"]
        project.env["DASK_SCHEDULER_ADDRESS"] = self.address

    def add_workers(self, *names, **env):
        with closing(Client(self.address, set_as_default=False)) as client:
            count = len(client.nthreads()) + len(names)
            for name in names:
                self._start(name, "worker", self.address, "--nthreads", "1", "--no-nanny", **env)
            client.wait_for_workers(count, timeout=120)

    def _start(self, name, *words, **env):
        home = self._base / name
        home.mkdir()
        self.processes[name] = subprocess.Popen(
            [sys.executable, "-P", "-m", "dask", *words, *LOOPBACK],
            cwd=home,
            env=self._project.env | {"HOME": str(home), "WORKER": name} | env,
            stdin=subprocess.DEVNULL,
        )

    def close(self):
        for process in self.processes.values():
            process.kill()
            process.wait()


@pytest.fixture
def cluster(project, tmp_path):
    made = Cluster(project, tmp_path)
    yield made
    (project.root / "go").touch()  # Ends a step that has outlived its worker.
    made.close()
