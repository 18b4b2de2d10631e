"""Rows that each stand for several people who were sampled independently."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from validity import limits
from validity.arrays import Array, Rows
from validity.design import Design
from validity.errors import InputError
from validity.replication import Replicates

if TYPE_CHECKING:
    from scipy.sparse import csc_array


def too_many_for(what: str) -> InputError:
    return InputError(
        f"Counts of over {limits.REPEATED_PEOPLE:,} people, as a large Dask DataFrame also gives, "
        f"cannot be analysed with {what}. Leave that out, or give a row for each person, or for "
        "each of a random sample of them."
    )


@dataclass(frozen=True, eq=False)
class Counted(Design):
    """The `weights` are whole numbers above 0. Every statistic is that of the repeated rows."""

    @property
    def features(self) -> frozenset[str]:
        return frozenset()

    @property
    def frequencies(self) -> Array | None:
        return self.weights

    @cached_property
    def people(self) -> int:
        return round(self.total_weight)

    @cached_property
    def units(self) -> int:
        return self.people

    @property
    def sampling_weights(self) -> Array | None:
        return None

    @property
    def squared_weights(self) -> Array:
        return self.row_weights

    def take(self, rows: Rows) -> "Counted":
        return self if isinstance(rows, slice) else Counted(len(rows), self.row_weights[rows])

    def prepared(self) -> "Counted":
        return self

    def centred(self, totals: Array) -> Array:
        """c people who each deviate by d have the total c·d, and the sum of squares c·d²."""
        return (totals.T / np.sqrt(self.row_weights)).T

    def roots(
        self, totals: "csc_array", shares: "csc_array | None" = None
    ) -> list[tuple[float, "csc_array"]]:
        from scipy.sparse import diags_array

        return [(1.0, diags_array(self.row_weights**-0.5) @ totals)]

    def replicates(self, most: int, rng: np.random.Generator) -> Replicates:
        raise too_many_for("the jackknife")

    def _batch_sizes(self, count: int) -> Iterator[int]:
        raise too_many_for("resampling")

    def draw(self, n: int, rng: np.random.Generator) -> Any:
        raise too_many_for("`power`")
