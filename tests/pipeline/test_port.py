"""The port through which the nodes of one training connect."""

import socket
import sys

import pytest
from torch.distributed import TCPStore

from aiayn.pipeline.cluster.slurm import reserved_port

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Slurm runs on Linux")


def free_port():
    """Ask for any free port, as srun does for each of its own sockets."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_the_port_is_given_to_no_one_who_asks_for_a_free_one():
    """Linux draws from about 7,000 ports, so one that had been released would come up about ten times."""
    with reserved_port() as port:
        assert port not in {free_port() for _ in range(70_000)}


def test_torchruns_store_can_listen_on_the_reserved_port():
    with reserved_port() as port:
        server = TCPStore("127.0.0.1", port, is_master=True)
        server.set("greeting", "hello")
        assert TCPStore("127.0.0.1", port).get("greeting") == b"hello"
