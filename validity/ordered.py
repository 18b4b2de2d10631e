"""Sorted scores, whose positions count people where a row stands for several."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from validity.arrays import Array


@dataclass(frozen=True, eq=False)
class Ordered:
    """`ends` has the number of people up to and including each value, if rows have counts."""

    values: Array
    ends: Array | None = None

    @classmethod
    def of(cls, values: Array, frequencies: Array | None = None) -> "Ordered":
        if frequencies is None:
            return cls(np.sort(values))
        order = np.argsort(values)
        return cls(values[order], np.cumsum(frequencies[order]).astype(np.int64))

    @property
    def n(self) -> int:
        return len(self.values) if self.ends is None else int(self.ends[-1])

    @cached_property
    def rises(self) -> Array:
        """Where in `values` each distinct one but the highest last stands."""
        return np.flatnonzero(self.values[1:] > self.values[:-1])

    def at(self, positions: Array) -> Array:
        if self.ends is not None:
            positions = np.searchsorted(self.ends, positions, "right")
        return self.values[positions]

    def nearest(self, shares: Array) -> Array:
        """Quantiles that are values themselves."""
        return self.at(np.rint(shares * (self.n - 1)).astype(np.int64))

    def quantile(self, share: float) -> float:
        """NumPy's default, which interpolates."""
        below, part = divmod(share * (self.n - 1), 1)
        return float(
            np.quantile(self.at(np.minimum([int(below), int(below) + 1], self.n - 1)), part)
        )

    def below(self, cuts: Array) -> Array:
        """The number of people under each cut."""
        positions = np.searchsorted(self.values, cuts)
        return positions if self.ends is None else np.append(0, self.ends)[positions]

    def negated(self) -> "Ordered":
        ends = None if self.ends is None else self.n - np.append(0, self.ends[:-1])[::-1]
        return Ordered(-self.values[::-1], ends)
