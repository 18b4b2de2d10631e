"""An audit's groups: one column's labels, or the cells of several crossed columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from validity.data.columns import Labels
from validity.data.table import as_list, distinct_list, not_a_column
from validity.errors import InputError
from validity.runtime import limits
from validity.runtime.caution import Caution
from validity.runtime.text import counted
from validity.scoring.sample import Sample
from validity.stats.arrays import Array
from validity.stats.design import Design
from validity.studies.audit.privacy import FEWEST, PERSON, heads, who

Group = str | Sequence[str]
Levels = tuple[float, float]  # Alpha, and alpha as corrected for a headline's claims.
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
    """`effects` has a row for each group: 1, and if it is a cell, flags for its columns' values.

    `every` has the labels of those that were left out too, which no result shows.
    """

    labels: Labels
    effects: Array
    every: Labels
    note: str = ""

    @classmethod
    def of(cls, sample: Sample) -> tuple["Groups", Array]:
        """Those that have enough people, and which rows are theirs."""
        parts = [x for role, x in sample.groups.items() if role.startswith("group ")]
        for part in parts:
            remedy = f'Merge them, or give a rule such as "{part.name} > median".'
            limits.at_most(limits.GROUPS, len(part.values), f"groups in {part.name!r}", remedy)
            if len(part.distinct().values) < 2:
                raise InputError(
                    f"The column {part.name!r} has one group, {part.values[0]!r}. An audit needs "
                    "two."
                )
        every, effects = parts[0], np.ones((len(parts[0].values), 1))
        if len(parts) > 1:
            every, effects = _crossed(parts)
        enough = heads(who(sample, [every.codes], (len(every.values),))) >= FEWEST
        note = " A cluster counts as one person." if PERSON in sample.groups else ""
        if enough.sum() < 2:
            raise InputError(
                f"An audit needs two groups of at least {FEWEST} people, and {every.name!r} has "
                f"{enough.sum()}. Merge some groups, or get more rows.{note}"
                + (" Name large sites as a Survey's `psu`." if note else "")
            )
        rows = np.flatnonzero(enough[every.codes])
        return cls(every.of_rows(rows).distinct(), effects[enough], every, note), rows

    def position(self, reference: object, design: Design) -> int:
        """That of the largest group, unless one is named."""
        if reference is None:
            return int(design.count(self.labels.codes).argmax())
        name = self.every.values[self.every.find(cell_name(reference))]
        if name not in self.labels.values:
            raise InputError(f"The reference {name!r} has under {FEWEST} people. Choose another.")
        return self.labels.values.index(name)

    def cautions(self) -> Iterator[Caution]:
        if small := len(self.every.values) - len(self.labels.values):
            yield Caution(
                "dropped_rows",
                f"Left out {counted(small, 'group')} of {self.every.name!r}. An audit includes "
                f"only groups of at least {FEWEST} people.{self.note}",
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


def _crossed(parts: list[Labels]) -> tuple[Labels, Array]:
    name, shape = " × ".join(part.name for part in parts), [len(part.values) for part in parts]
    cells = int(np.prod(shape, dtype=float))
    limits.at_most(
        limits.GROUPS, cells, f"cells in {name!r}", "Cross fewer columns, or merge labels."
    )
    names = [", ".join(map(str, values)) for values in product(*(part.values for part in parts))]
    codes = np.ravel_multi_index([part.codes for part in parts], shape)
    places = np.unravel_index(np.arange(cells), shape)
    flags = (np.eye(size)[place, 1:] for size, place in zip(shape, places, strict=True))
    return Labels(name, codes, names), np.column_stack([np.ones(cells), *flags])


def simultaneous(alpha: float, count: int) -> float:
    """Šidák's level for each of `count` two-sided intervals, whatever their correlations."""
    return float(-np.expm1(np.log1p(-alpha) / max(count, 1)))
