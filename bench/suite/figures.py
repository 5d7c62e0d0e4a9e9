"""What was measured, and how it is shown."""

import statistics
from dataclasses import dataclass, field

from .http import Json


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def spread(samples: list[float]) -> str:
    median = number(statistics.median(samples))
    if len(samples) == 1:
        return median
    return f"{median} ({number(min(samples))} to {number(max(samples))})"


@dataclass
class Figure:
    """Its bounds are on the ratio to its floor if it has one, and else on the value."""

    name: str
    samples: list[float] = field(default_factory=list)
    floor: str = ""
    floor_samples: list[float] = field(default_factory=list)
    at_least: float | None = None
    at_most: float | None = None

    def add(self, sample: float, floor: float) -> None:
        self.samples.append(sample)
        self.floor_samples.append(floor)

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def ratio(self) -> float | None:
        """Each sample is held against the floor that was measured beside it."""
        pairs = zip(self.samples, self.floor_samples, strict=False)
        return statistics.median(a / b for a, b in pairs) if self.floor else None

    @property
    def met(self) -> bool | None:
        value = self.median if self.ratio is None else self.ratio
        if self.at_least is not None:
            return value >= self.at_least
        return None if self.at_most is None else value <= self.at_most

    def goal(self) -> str:
        if self.met is None:
            return ""
        sign, bound = ("≤", self.at_most) if self.at_least is None else ("≥", self.at_least)
        return f"{sign} {number(bound or 0)}" + ("" if self.met else ": **missed**")

    def to_json(self) -> Json:
        return vars(self) | {"median": self.median, "ratio": self.ratio, "met": self.met}


def markdown(header: list[str], rows: list[list[str]]) -> str:
    """Leaves out the columns that are empty."""
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(line[i] for i in used) + " |" for line in lines)


def table(figures: list[Figure]) -> str:
    rows = [
        [
            figure.name,
            spread(figure.samples),
            f"{figure.floor}: {spread(figure.floor_samples)}" if figure.floor else "",
            "" if figure.ratio is None else number(figure.ratio),
            figure.goal(),
        ]
        for figure in figures
    ]
    return markdown(["measure", "jobsubmit", "against", "ratio", "goal"], rows)
