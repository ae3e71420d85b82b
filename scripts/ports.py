"""Ports for test servers that must know theirs before they start, or keep it through a restart."""

import itertools
import socket
from contextlib import suppress

# Below the ephemeral range, from which Linux gives ports to connections and to listeners on port 0.
CANDIDATES = range(20_000, 32_768)

claims: list[socket.socket] = []


def free_ports(count: int) -> list[int]:
    """No other caller, in any process, gets the same ports while this process runs."""
    return list(itertools.islice(filter(claim, CANDIDATES), count))


def claim(port: int) -> bool:
    """The lock is a name for an abstract Unix socket, which the kernel frees with the process."""
    lock = socket.socket(socket.AF_UNIX)
    with suppress(OSError), socket.socket() as probe:
        lock.bind(f"\0levee-test-port-{port}")
        probe.bind(("127.0.0.1", port))
        claims.append(lock)
        return True

    lock.close()
    return False
