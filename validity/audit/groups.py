"""An audit's groups: one column's labels, or the cells of several crossed columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from validity import limits
from validity.arrays import Array
from validity.design import Design
from validity.errors import InputError, listing
from validity.inputs.columns import Labels
from validity.inputs.table import as_list, distinct_list, not_a_column
from validity.results.caution import Caution
from validity.sample import Sample

Group = str | Sequence[str]
_SPREADS = 200


def group_roles(group: object) -> dict[str, str]:
    """For `read_sample`."""
    names = distinct_list(not_a_column(group), "group")
    return {f"group {position}": name for position, name in enumerate(names)}


def called(column: object, value: object) -> str:
    """A group in a sentence. A crossed cell's own label says enough."""
    crossed = isinstance(column, list) and len(column) > 1
    return f"({value})" if crossed else f"{_one(column)} = {value}"


def groups_phrase(column: object, reference: object = None) -> str:
    """For a methods paragraph."""
    names = " by ".join(repr(str(name)) for name in as_list(column))
    return f"the groups of {names}" + ("" if reference is None else f", against {reference!r}")


def cell_name(values: object) -> object:
    """A crossed cell may be named by a tuple."""
    return ", ".join(map(str, values)) if isinstance(values, list | tuple) else values


def _one(column: object) -> str:
    name = str(column[0] if isinstance(column, list) else column)
    return f"({name})" if any(sign in name for sign in "<>=") else name


@dataclass(frozen=True, eq=False)
class Groups:
    """`effects` has a row for each group: 1, and if it is a cell, flags for its columns' values."""

    labels: Labels
    effects: Array
    empty: tuple[str, ...] = ()

    @classmethod
    def of(cls, sample: Sample) -> "Groups":
        parts = [x for role, x in sample.groups.items() if role.startswith("group ")]
        for part in parts:
            remedy = f'Merge them, or give a rule such as "{part.name} > median".'
            limits.at_most(limits.GROUPS, len(part.values), f"groups in {part.name!r}", remedy)
            if len(part.distinct().values) < 2:
                raise InputError(
                    f"The column {part.name!r} has one group, {part.values[0]!r}. An audit needs "
                    "two."
                )
        return (
            cls(parts[0], np.ones((len(parts[0].values), 1)))
            if len(parts) == 1
            else _crossed(parts)
        )

    def position(self, reference: object, design: Design) -> int:
        """That of the largest group, unless one is named."""
        if reference is None:
            return int(design.count(self.labels.codes).argmax())
        return self.labels.find(cell_name(reference))

    def cautions(self) -> Iterator[Caution]:
        if self.empty:
            yield Caution(
                "empty_cell",
                f"No row is in {listing(self.empty)}, so the audit says nothing of such people.",
                serious=False,
            )

    def pooled(self, estimates: Array, variances: Array) -> Array:
        """Fay and Herriot's estimates, averaged over τ's posterior under a flat prior.

        Each true value is normal about a sum of its columns' effects, with standard deviation τ.
        """
        known = np.isfinite(estimates) & np.isfinite(variances) & (variances > 0)
        pooled, y, v = np.full(len(known), np.nan), estimates[known], variances[known]
        if len(y) < 3:
            return pooled
        x = self.effects[known]
        if len(y) - np.linalg.matrix_rank(x) < 2:
            x = x[:, :1]
        x = np.linalg.svd(x, full_matrices=False)[0][:, : np.linalg.matrix_rank(x)]
        # The grid is linear near 0 and logarithmic beyond, and cosh is its Jacobian.
        unit = np.sqrt(v.min())
        grid = np.linspace(0, np.arcsinh(3 * (np.ptp(y) + np.sqrt(v.max())) / unit), _SPREADS)
        w = 1 / (v + (unit * np.sinh(grid)[:, None]) ** 2)
        information = (x.T * w[:, None]) @ x
        fitted = np.linalg.solve(information, (w * y @ x)[..., None])[..., 0] @ x.T
        deviance = (w * (y - fitted) ** 2 - np.log(w)).sum(axis=1)
        deviance += np.linalg.slogdet(information)[1]
        mass = np.exp((deviance.min() - deviance) / 2) * np.cosh(grid)
        pooled[known] = mass @ (y + v * w * (fitted - y)) / mass.sum()
        return pooled

    def pooled_rates(self, rate: Array, size: Array) -> Array:
        """On the arcsine scale, where a rate's variance is 1 / (4·size) even at 0 and 1."""
        angle = np.arcsin(np.sqrt((rate * size + 3 / 8) / (size + 3 / 4)))
        return np.sin(np.clip(self.pooled(angle, 1 / (4 * size + 2)), 0, np.pi / 2)) ** 2


def _crossed(parts: list[Labels]) -> Groups:
    name, shape = " × ".join(part.name for part in parts), [len(part.values) for part in parts]
    cells = int(np.prod(shape, dtype=float))
    limits.at_most(
        limits.GROUPS, cells, f"cells in {name!r}", "Cross fewer columns, or merge labels."
    )
    names = [", ".join(map(str, values)) for values in product(*(part.values for part in parts))]
    codes = np.ravel_multi_index([part.codes for part in parts], shape)
    held = np.bincount(codes, minlength=cells) > 0
    places = np.unravel_index(np.flatnonzero(held), shape)
    flags = (np.eye(size)[place, 1:] for size, place in zip(shape, places, strict=True))
    return Groups(
        Labels(name, codes, names).of_rows(np.arange(len(codes))).distinct(),
        np.column_stack([np.ones(held.sum()), *flags]),
        tuple(name for name, is_held in zip(names, held, strict=True) if not is_held),
    )


def simultaneous(alpha: float, count: int) -> float:
    """Šidák's level for each of `count` two-sided intervals, whatever their correlations."""
    return 1 - (1 - alpha) ** (1 / max(count, 1))
