"""How simulated cells move, grow and divide. Lengths are in pixels and times in frames."""

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np

ADULT_RADIUS = 17.0
NEWBORN_RADIUS = 12.0
MARGIN = 1.5 * ADULT_RADIUS  # keeps whole cells in view
CYCLE_RANGE = (40, 70)
MITOSIS_FRAMES = 4
PERSISTENCE = 0.85
JITTER = 0.45
PERSONAL_SPACE = 1.25  # in radii


@dataclass
class Cell:
    """One cell. Points in the plane are complex numbers, x + iy."""

    label: int
    position: complex
    velocity: complex
    angle: float
    elongation: float
    brightness: float
    texture_origin: complex
    age: int
    cycle: int

    @property
    def radius(self) -> float:
        """The radius of a disc of the same area."""
        return NEWBORN_RADIUS + (ADULT_RADIUS - NEWBORN_RADIUS) * math.sqrt(self.age / self.cycle)

    @property
    def condensation(self) -> float:
        """How far the cell has rounded up and brightened for division, from 0 to 1."""
        frames_from_division = min(self.age + 1, self.cycle - self.age)
        return max(0.0, 1 - frames_from_division / (MITOSIS_FRAMES + 1))


class Colony:
    """Cells that wander, push each other aside and divide within a square."""

    def __init__(self, count: int, size: int, rng: np.random.Generator) -> None:
        self._size = size
        self._rng = rng
        self._last_label = 0
        self.parents: dict[int, int] = {}
        self.cells = [self._founder() for _ in range(count)]
        for _ in range(20):  # random places overlap at first
            self._move()

    def step(self) -> None:
        """Advance by one frame."""
        for cell in self.cells:
            cell.age += 1
        self.cells = [
            successor
            for cell in self.cells
            for successor in (self._divide(cell) if cell.age >= cell.cycle else [cell])
        ]
        self._move()

    def _founder(self) -> Cell:
        cycle = self._new_cycle()
        return Cell(
            label=self._new_label(),
            position=complex(*self._rng.uniform(MARGIN, self._size - MARGIN, 2)),
            velocity=0j,
            angle=self._rng.uniform(0, math.pi),
            elongation=self._rng.uniform(1.05, 1.25),
            brightness=self._rng.uniform(0.45, 1.0),
            texture_origin=complex(*self._rng.uniform(0, self._size, 2)),
            age=int(self._rng.integers(cycle - 1)),
            cycle=cycle,
        )

    def _divide(self, mother: Cell) -> list[Cell]:
        daughters = [
            replace(
                mother,
                label=self._new_label(),
                position=mother.position + cmath.rect(side * 0.8 * NEWBORN_RADIUS, mother.angle),
                velocity=cmath.rect(side, mother.angle),
                angle=mother.angle + math.pi / 2,
                texture_origin=mother.texture_origin + side * ADULT_RADIUS,
                age=0,
                cycle=self._new_cycle(),
            )
            for side in (-1, 1)
        ]
        self.parents |= {daughter.label: mother.label for daughter in daughters}
        return daughters

    def _move(self) -> None:
        pushes = [sum(_push(cell, other) for other in self.cells) for cell in self.cells]
        for cell, push in zip(self.cells, pushes, strict=True):
            cell.velocity = PERSISTENCE * cell.velocity + complex(*self._rng.normal(0, JITTER, 2))
            cell.angle += self._rng.normal(0, 0.05)
            target = cell.position + cell.velocity + push
            cell.position = complex(
                *np.clip([target.real, target.imag], MARGIN, self._size - MARGIN)
            )

    def _new_label(self) -> int:
        self._last_label += 1
        return self._last_label

    def _new_cycle(self) -> int:
        return int(self._rng.integers(*CYCLE_RANGE))


def _push(cell: Cell, other: Cell) -> complex:
    """Return the step by which `cell` gives way to `other`."""
    distance, direction = cmath.polar(cell.position - other.position)
    overlap = PERSONAL_SPACE * (cell.radius + other.radius) - distance
    return cmath.rect(0.2 * overlap, direction) if other is not cell and overlap > 0 else 0j
