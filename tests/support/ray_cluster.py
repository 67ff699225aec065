"""A real Ray cluster on loopback. It starts only where there is no other network."""

import os
import secrets
import socket
from contextlib import suppress
from pathlib import Path

import psutil

from support.servers import free_port
from support.timing import MS

HOST = "127.0.0.2"
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Else Ray aims a socket at a public address to learn its own, even when it is given one.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "TPU_SKIP_MDS_QUERY": "1",
    "RAY_memory_monitor_refresh_ms": "0",
}
LIGHT = {
    # Ray would start idle Python processes on each node, for each command that joins.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    # A killed node refuses each check at once, so it is soon struck off. A slow one still has Ray's own timeout.
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": str(round(300 * MS * 1000)),
}
OBJECT_STORE_BYTES = 80 * 2**20  # About the least that Ray takes. Its default is 30% of the memory, for each node.


class RayCluster:
    """The head has no CPU, so it gets no work. Ray's settings stay in the environment, for commands that join."""

    def __init__(self, folder):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this through test_cluster.py"
        os.environ.update(QUIET | LIGHT, RAY_TMPDIR=folder, RAY_AUTH_TOKEN=secrets.token_hex(32))
        from ray.cluster_utils import Cluster

        self.folder, self.nodes, self._ray = Path(folder), [], Cluster()
        port = free_port()
        self._add(num_cpus=0, ray_client_server_port=port, no_monitor=True, include_log_monitor=False)
        self.address, self.client_address = self._ray.address, f"ray://{HOST}:{port}"

    def fill(self, size):
        """Have at least this many nodes that hold conversations."""
        while len(self.nodes) < size:
            self.nodes.append(self._add(num_cpus=1))

    def _add(self, **options):
        return self._ray.add_node(
            node_ip_address=HOST,
            num_gpus=0,
            resources={"TPU": 0},
            include_dashboard=False,
            object_store_memory=OBJECT_STORE_BYTES,
            **options,
        )

    def workers(self):
        """The gym's own processes."""
        found = []
        for process in (process for node in self.nodes for process in _processes(node)):
            with suppress(psutil.Error):
                found += [process] if " ".join(process.cmdline()).startswith("ray::Worker") else []
        return found

    def lose_node(self):
        for process in _processes(self.nodes.pop()):
            with suppress(psutil.Error):
                process.kill()

    def logs(self):
        files = self.folder.glob("ray/session_latest/logs/**/*")
        return "\n".join(file.read_text(errors="replace") for file in files if file.is_file())

    def close(self):
        self._ray.shutdown()


def _processes(node):
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    return [raylet, *raylet.children(recursive=True)]
