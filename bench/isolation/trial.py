"""Runs one flood against one system, on fresh servers whose data is then removed."""

import itertools
import os
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import levee
from bench.isolation import levee_floods, probes
from bench.isolation.calls import Calls
from bench.isolation.flood import Flood, Throughput
from bench.isolation.material import Material
from bench.isolation.peers import Peer
from bench.isolation.probes import Findings, Probes
from bench.isolation.rows import Row
from bench.run import CORES, Build
from scripts.cassandra.cluster import Cluster

LEAD_SECONDS = 1  # The flood's head start.
OVERLAP_SECONDS = 0.2  # It goes on for this long after the last probe is due.

KEYSPACES = (f"isolation_{number}" for number in itertools.count())


@dataclass(frozen=True)
class Outcome:
    throughputs: list[Throughput]
    quiet: Findings | None = None  # Both are absent without probes.
    control: Findings | None = None


@dataclass(frozen=True)
class Trial(ABC):
    row: Row
    material: Material

    @property
    @abstractmethod
    def system(self) -> str: ...

    @abstractmethod
    def flooded(self, folder: Path) -> AbstractContextManager[tuple[Flood, Probes]]: ...

    @abstractmethod
    def control(self, folder: Path) -> AbstractContextManager[Probes]: ...

    @property
    def seconds(self) -> int:
        return self.material.run.seconds * self.row.length

    def hold(self, *, has_probes: bool) -> Outcome:
        with ExitStack() as stack:
            parent = self.material.run.folder
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=parent)))
            for each in (parent, folder):
                each.chmod(0o711)  # PostgreSQL may run as another user.

            flood, quiet = stack.enter_context(self.flooded(folder / "flooded"))
            flooder = stack.enter_context(flood)
            os.sync()  # So that the set-up's writes aren't part of the flood.
            if not has_probes:
                return Outcome(flooder(self.seconds))

            control = stack.enter_context(self.control(folder / "control"))
            prober = stack.enter_context(probes.connect(quiet, control))

            thread = stack.enter_context(ThreadPoolExecutor(1))
            flooding = thread.submit(flooder, LEAD_SECONDS + self.seconds + OVERLAP_SECONDS)
            time.sleep(LEAD_SECONDS)
            findings = prober.measure(self.seconds)
            return Outcome(flooding.result(), *findings)


@dataclass(frozen=True)
class LeveeTrial(Trial):
    build: Build
    calls: Calls
    cassandra: Cluster | None

    @property
    def system(self) -> str:
        return f"{self.build.name}, {self.calls.title}"

    def serve(self, data: Path) -> AbstractContextManager[levee.Levee]:
        arguments: list[object] = ["--data", data]
        if self.cassandra:
            url = f"cql://{self.cassandra.addresses}/{next(KEYSPACES)}?replication=1"
            arguments += ["--messages", url]
        return levee.serve(*arguments, cores=CORES, binary=self.build.binary)

    def probes_of(self, server: levee.Levee) -> Probes:
        channel = levee_floods.CHANNEL if self.row.is_on_cassandra else probes.CHANNEL
        return probes.of_levee(server, self.calls, self.material.lines, self.seconds, channel)

    @contextmanager
    def flooded(self, folder: Path) -> Iterator[tuple[Flood, Probes]]:
        if self.row.stored:
            self.material.copy_store(self.row.stored(self.material), self.build, folder)

        with self.serve(folder) as server:
            target = levee_floods.Target(server, self.calls, self.material, folder.parent)
            yield self.row.of_levee(target), self.probes_of(server)

    @contextmanager
    def control(self, folder: Path) -> Iterator[Probes]:
        with self.serve(folder) as server:
            yield self.probes_of(server)


@dataclass(frozen=True)
class PeerTrial(Trial):
    peer: Peer

    @property
    def system(self) -> str:
        return self.peer.name

    @contextmanager
    def flooded(self, folder: Path) -> Iterator[tuple[Flood, Probes]]:
        assert self.row.of_peer is not None
        with self.peer.serve(folder) as server:
            flood = self.row.of_peer(self.peer, server, self.material)
            yield flood, self.peer.probes(server, self.material.lines)

    @contextmanager
    def control(self, folder: Path) -> Iterator[Probes]:
        with self.peer.serve(folder) as server:
            yield self.peer.probes(server, self.material.lines)
