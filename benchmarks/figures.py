"""What a group of benchmarks is given, and what it finds."""

from pathlib import Path

import attrs


@attrs.frozen
class Setting:
    scratch: Path
    quick: bool
    workloads: list[str]

    @property
    def rounds(self) -> int:
        return 3 if self.quick else 7


@attrs.frozen
class Figure:
    path: str
    peer: str
    value: float
    target: float
    detail: str = ""
    unit: str = "x"
    higher_is_better: bool = False

    @property
    def is_met(self) -> bool:
        return self.value >= self.target if self.higher_is_better else self.value <= self.target


@attrs.frozen
class Ratios:
    """One workload's times, each divided by its peer's."""

    workload: str
    native: float
    jit: float
    wasm: float
    interp: float


@attrs.frozen
class Spread:
    """Seconds at the usual size, and at ten times that."""

    path: str
    size: str
    peer: str
    ours: tuple[float, ...]
    theirs: tuple[float, ...]


@attrs.define
class Results:
    figures: list[Figure] = attrs.Factory(list)
    ratios: list[Ratios] = attrs.Factory(list)
    spreads: list[Spread] = attrs.Factory(list)


def against(ours: float, theirs: float) -> str:
    return f"{ours * 1e3:,.0f} ms against {theirs * 1e3:,.0f} ms"
