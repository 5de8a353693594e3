"""What a workload measured, and its row in the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

HEADING = (
    "| Path | Logwake | Peer | Limit | Target | Peak memory | CPU a row |\n|---|---|---|---|---|---|---|"
)
SHARE_OF_PEERS_MEMORY = 0.2


@dataclass
class Run:
    seconds: float
    mebibytes: float
    cpu_seconds: float = 0  # Logwake's own, in the kernel too. Zero if not measured.


@dataclass
class Mark:
    """Another way through the same rows. Logwake's speed should be at least `target` times its."""

    name: str
    times: Sequence[float]
    target: float | None = None
    mebibytes: float | None = None


@dataclass
class Result:
    """A peer does the same job, and a limit only a part of it. Medians count."""

    path: str
    count: int | None  # None where the time itself is the figure.
    runs: Sequence[Run]
    peer: Mark | None = None
    limit: Mark | None = None
    memory_limit: float = 300
    most_seconds: float | None = None

    @property
    def seconds(self) -> float:
        return median(run.seconds for run in self.runs)

    @property
    def mebibytes(self) -> float:
        return max(run.mebibytes for run in self.runs)

    def ratio(self, mark: Mark) -> float:
        return median(mark.times) / self.seconds

    def marks(self) -> dict[str, Mark]:
        return {side: mark for side, mark in [("peer", self.peer), ("limit", self.limit)] if mark}

    def row(self) -> str:
        memory = f"{self.mebibytes:.0f} MiB" + (" (over)" if self.mebibytes > self.memory_limit else "")
        cells = [self._figure(self.seconds), self._cell(self.peer), self._cell(self.limit), self._target()]
        return f"| {' | '.join([self.path, *cells, memory, self._cpu()])} |"

    def _cpu(self) -> str:
        seconds = median(run.cpu_seconds for run in self.runs)
        return f"{seconds / self.count * 1e6:.2f} µs" if seconds and self.count else ""

    def _figure(self, seconds: float) -> str:
        return f"{self.count / seconds / 1000:,.0f}k/s" if self.count else f"{seconds * 1000:,.0f} ms"

    def _cell(self, mark: Mark | None) -> str:
        if mark is None:
            return ""
        memory = f" in {mark.mebibytes:,.0f} MiB" if mark.mebibytes else ""
        return f"{self.ratio(mark):.2f}x {mark.name} ({self._figure(median(mark.times))}{memory})"

    def _target(self) -> str:
        targets = {}
        if self.most_seconds:
            targets[self._figure(self.most_seconds)] = self.seconds <= self.most_seconds
        for side, mark in self.marks().items():
            if mark.target:
                targets[f"{mark.target:.2g}x {side}"] = self.ratio(mark) >= mark.target
            if mark.mebibytes:
                fits = self.mebibytes <= SHARE_OF_PEERS_MEMORY * mark.mebibytes
                targets[f"{SHARE_OF_PEERS_MEMORY}x its memory"] = fits
        return ", ".join(target if holds else f"**missed: {target}**" for target, holds in targets.items())
