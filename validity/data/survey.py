"""How a user names a complex survey's design, and how it is read."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from validity.data import rules
from validity.data.columns import MISSING, Labels, categories, numbers
from validity.data.kinds import Compound, all_sources
from validity.data.table import Table, as_list, distinct_list, not_a_column, positions
from validity.errors import InputError, finite_number, listing, one_of, proportion, unknown
from validity.runtime import limits
from validity.runtime.text import joined
from validity.stats.arrays import Array
from validity.stats.design import Design
from validity.stats.replication import Supplied
from validity.stats.survey_design import Replicated, Stratified

# Each scheme's scale for R replicates, by its name in R's survey. JKn's depends on the strata.
_SCALES: dict[str, Callable[[int], float]] = {
    "BRR": lambda r: 1 / r,
    "Fay": lambda r: 1 / r,  # Over (1 − ρ)².
    "JK1": lambda r: (r - 1) / r,
    "JK2": lambda r: 1,
    "successive-difference": lambda r: 4 / r,
    "bootstrap": lambda r: 1 / (r - 1),
}
_SCHEMES = [*_SCALES, "JKn"]
_SPELLINGS = {name.lower(): name for name in _SCHEMES}
_SPELLINGS |= dict.fromkeys(["sdr", "acs", "successive-differences"], "successive-difference")


@dataclass(frozen=True, kw_only=True)
class Survey(Compound):
    """A complex survey's design, for `design=`: its strata and PSUs, or its replicate weights.

    Attributes:
        weights: The column of sampling weights.
        psu: The column of primary sampling units. They nest within the strata, so their numbers may
            repeat across them. Without it, each row is a PSU.
        strata: The column of strata. Each that has rows in the analysis needs two PSUs or more.
        certainty: A binary column or a rule, true in the PSUs that were sure to be sampled. Each of
            those is a stratum of its own, with its rows as its units. If those rows were sampled in
            clusters, give the clusters as its `psu` instead.
        replicate_weights: In place of `psu` and `strata`, the columns of replicate weights. In a
            name, `#` stands for a number and `*` for any text, as in `"repwt#"`.
        scheme: How the R replicates were made, which sets the c of `scale`: `"BRR"` (1/R), `"Fay"`
            (1/(R·(1 − ρ)²)), the unstratified jackknife `"JK1"` ((R − 1)/R), the paired one `"JK2"`
            (1), `"successive-difference"`, `"SDR"` or `"ACS"` (4/R), or `"bootstrap"` (1/(R − 1)).
            The stratified jackknife `"JKn"` needs a `scale`: (n − 1)/n in a stratum of n PSUs.
        rho: Fay's coefficient: the factor of the half that a replicate shrinks.
        scale: For JKn, or in place of a `scheme`, the c in V = Σ c·(θᵣ − θ)² that the survey's
            documentation gives. It is one number, or one for each replicate.
    """

    weights: str | None = None
    psu: str | None = None
    strata: str | None = None
    certainty: str | None = None
    replicate_weights: Sequence[str] | None = None
    scheme: str | None = None
    rho: float | None = None
    scale: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        for name in (self.weights, self.psu, self.strata, self.certainty):
            if not isinstance(name, str | int | None):
                raise InputError(f"A Survey takes the names of columns, not {type(name).__name__}.")
        if self.certainty is not None and self.psu is None:
            raise InputError("A Survey's `certainty` picks some of its PSUs. Give its `psu` too.")
        if self.replicate_weights is not None:
            self._check_replicates()
        elif stray := [x for x in ("scheme", "rho", "scale") if getattr(self, x) is not None]:
            raise InputError(f"A Survey's `{stray[0]}` is for `replicate_weights`. Name them too.")
        elif self.weights is self.psu is self.strata is None:
            raise InputError("The Survey is empty. Give its `weights`, `psu` or `strata`.")

    def _check_replicates(self) -> None:
        if self.psu is not None or self.strata is not None:
            raise InputError(
                "Replicate weights stand for a survey's PSUs and strata. Give one or the other."
            )
        if self.weights is None or (self.scheme is None and self.scale is None):
            raise InputError(
                "Replicate weights need the full sample's `weights`, and their `scheme` "
                f"(--replicate-scheme): one of {listing(_SCHEMES)}. For another, give the `scale` "
                "(--replicate-scale) from the survey's documentation."
            )
        names = distinct_list(not_a_column(self.replicate_weights), "replicate_weights")
        object.__setattr__(self, "replicate_weights", tuple(map(str, names)))
        if self.scheme is not None:
            if (scheme := _SPELLINGS.get(str(self.scheme).lower().replace(" ", "-"))) is None:
                raise unknown("scheme", self.scheme, _SCHEMES)
            object.__setattr__(self, "scheme", scheme)
        if (self.scheme == "Fay") != (self.rho is not None):
            raise InputError(
                'The scheme "Fay" needs `rho` (--replicate-rho), and no other takes it.'
            )
        if self.rho is not None:
            object.__setattr__(self, "rho", proportion("A Survey's rho", self.rho))
        if (self.scheme in _SCALES) != (self.scale is None):
            raise InputError(
                'The scheme "JKn" needs a `scale` (--replicate-scale), which is (n − 1)/n for a '
                "replicate in a stratum of n PSUs. The others set their own, and take none."
            )
        if self.scale is not None:
            scales = tuple(finite_number("A Survey's scale", c) for c in as_list(self.scale))
            if not scales or min(scales) <= 0:
                raise InputError(f"A Survey's scale must be above 0, not {self.scale!r}.")
            object.__setattr__(self, "scale", scales if len(scales) > 1 else scales[0])

    def __str__(self) -> str:
        given = (f"{name}={value!r}" for name, value in vars(self).items() if value is not None)
        return f"Survey({', '.join(given)})"

    def sources(self, names: Sequence[str]) -> tuple[str, ...]:
        named = (str(x) for x in (self.weights, self.psu, self.strata) if x is not None)
        ruled = () if self.certainty is None else all_sources([self.certainty], names)
        return (*named, *ruled, *self._replicates_among(names))

    def _replicates_among(self, names: Sequence[str]) -> list[str]:
        weights = positions(str(self.weights), names)
        others = [name for i, name in enumerate(names) if i not in weights]
        found = (x for pattern in self.replicate_weights or () for x in _series(pattern, others))
        return list(dict.fromkeys(found))

    def _read(self, table: Table, weights: Array | None, gaps: dict[str, Array]) -> Design:
        """The design of every row. It adds where its columns are missing."""
        if self.replicate_weights is not None:
            assert weights is not None
            return self._replicated(table, weights, gaps)
        n = len(table.index)
        strata = Labels("", np.zeros(n, np.intp), ["of all the rows"])
        psus, certain = np.arange(n), np.zeros(n, np.int8)
        if self.strata is not None:
            strata = categories(table, table[self.strata]).distinct()
            gaps[strata.name] = strata.codes == MISSING
        if self.psu is not None:
            psus = categories(table, table[self.psu]).distinct().codes
            gaps[str(table[self.psu].name)] = psus == MISSING
        if self.certainty is not None:
            certain, _ = rules.apply(rules.parse(str(self.certainty), table.names), table)
            gaps[str(self.certainty)] = certain == MISSING
        # A row with no place in the design is dropped later, or refused.
        rows = np.flatnonzero((strata.codes != MISSING) & (psus != MISSING) & (certain != MISSING))
        named, sure = strata.codes[rows].astype(np.int64), certain[rows] == 1
        psu = named * n + psus[rows]
        if np.isin(psu[~sure], psu[sure]).any():
            raise InputError(
                f"`certainty` must hold for whole PSUs, and {self.certainty!r} does not."
            )
        units, last = np.zeros(n, np.intp), len(strata.values) * n
        first, units[rows] = _distinct(np.where(sure, last + rows, psu))
        each, stratum = _distinct(np.where(sure, last + psu, named)[first])
        copies = np.ones(len(first))
        if table.frequencies is not None:
            copies = np.where(sure | (self.psu is None), table.frequencies[rows], 1)[first]
        return Stratified(
            n,
            weights,
            None if self.psu is None else units,
            psus=units if self.psu is None else np.arange(len(first)),
            strata=stratum,
            psu_copies=copies,
            names=[strata.values[h] for h in named[first[each]]],
            sampled=len(np.unique(named[~sure])),
        )

    def _replicated(self, table: Table, weights: Array, gaps: dict[str, Array]) -> Design:
        names = self._replicates_among(table.names)
        limits.at_most(limits.REPLICATE_WEIGHTS, len(names), "replicate weights", "Take fewer.")
        loss, used = np.zeros((len(weights), len(names))), weights > 0
        for r, name in enumerate(names):
            column = numbers(table[name])
            gaps[name] = np.isnan(column) & used
            loss[used, r] = np.nan_to_num(1 - column[used] / weights[used])
        if len(names) < 2 or len(as_list(self.scale)) not in (1, len(names)):
            raise InputError(
                f"The replicate weights are {listing(names)}. Give two or more, with one `scale` "
                "for all or one for each."
            )
        scale = self.scale or _SCALES[str(self.scheme)](len(names)) / (1 - (self.rho or 0)) ** 2
        supplied = Supplied(loss, np.broadcast_to(np.asarray(scale, float), len(names)))
        _check_weights(supplied, names, np.where(used, weights, 0), str(self.weights))
        return Replicated(len(weights), weights, supplied=supplied)


def _distinct(keys: Array) -> tuple[Array, Array]:
    """Where each distinct key first stands, and each key's place among those."""
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def _series(pattern: str, names: Sequence[str]) -> list[str]:
    """The columns that a name or a pattern stands for. Numbered ones must make one series."""
    parts = [re.sub(r"(\\#)+", r"\\d+", re.escape(part)) for part in pattern.split("*", 1)]
    matches = [x for x in names if re.fullmatch(".*".join(parts), x, re.IGNORECASE)]
    if positions(pattern, names) or not matches:
        return [pattern]
    series = dict.fromkeys(re.sub(r"\d+", "#", name) for name in matches)
    if len(series) > 1 and any("#" in name for name in series):
        raise InputError(
            f"The replicate weights {pattern!r} would be more than one series of columns: "
            f"{listing(series)}, where # stands for a number. Give those of them that you mean."
        )
    return matches


def _check_weights(supplied: Supplied, names: list[str], weights: Array, name: str) -> None:
    """Refuse columns that cannot be replicates of these weights."""
    loss = supplied.loss
    if not loss.any():
        raise InputError("The replicate weights all equal the weights, so show no variance.")
    totals, kept = weights.sum() - weights @ loss, [weights @ (x != 1) for x in loss.T]
    if not 0.5 < (ratio := totals.mean() / weights.sum()) < 2:
        raise InputError(
            f"The replicate weights add up to {ratio:.3g} times the weights in {name!r}, and "
            "should about equal them. If they are factors, multiply them by the weights. If you "
            "rescaled the weights, rescale these alike."
        )
    for replicate, total, full in zip(names, totals, kept, strict=True):
        if full and not 0.05 < total / full < 20:
            raise InputError(
                f"The column {replicate!r} is {total / full:.3g} times the weights in {name!r} "
                "where it is not 0, so it is no replicate of them. Leave it out."
            )
    # By chance, a row's mean over R replicates makes about 1/R of its mean square.
    squares, means = np.einsum("ij,ij->i", loss, loss), loss.mean(axis=1)
    if len(names) * (means @ means) / squares.sum() > 0.05 + 4 / len(names):
        raise InputError(
            f"In many rows the replicate weights do not centre on the weights in {name!r}, as when "
            "one is the person's and the other the household's. Give those that belong together."
        )
    # A row's Σ scale·(factor − 1)² is about 1 under every scheme.
    if (supplied.scales == 0.5).all() and abs(np.median(squares[weights > 0]) - 1) < 0.5:
        raise InputError(
            "These replicates change each pair of PSUs once, as a paired jackknife does, so a "
            'scale of 0.5 would halve the variance. Give scheme="JK2" (--replicate-scheme JK2).'
        )


def checked_design(design: object) -> Survey | None:
    """A `Survey`, which a plan writes as a table."""
    if isinstance(design, Mapping):
        for key in design:
            one_of("key of a design", key, [field.name for field in fields(Survey)])
        return Survey(**design)
    if design is not None and not isinstance(design, Survey):
        raise InputError(
            f'`design` must be a Survey, as in Survey(weights="w", psu="p", strata="s"), which '
            'in a plan is { weights = "w", psu = "p", strata = "s" }, and not '
            f"{design!r}."
        )
    return design


def refuse_two_designs(design: object, cluster: object, weights: object) -> None:
    if design is not None and (cluster is not None or weights is not None):
        raise InputError(
            "A Survey is the whole design, so it takes no `cluster` or `weights` beside it. Give "
            "them as its `psu` and `weights`."
        )


def design_phrase(design: Mapping[str, object]) -> str:
    """A Survey in a result's settings, as words. Older results lack some of its keys."""
    parts = {"weights": "weights", "psu": "PSUs", "strata": "strata", "certainty": "certainty PSUs"}
    said = [f"{word} {design[key]!r}" for key, word in parts.items() if design.get(key) is not None]
    if design["replicate_weights"] is not None:
        how = [str(design["scheme"])] if design.get("scheme") else []
        how += [f"{x} {design[x]:g}" for x in ("rho", "scale") if isinstance(design.get(x), float)]
        names = listing(as_list(design["replicate_weights"]), 3)
        said.append(f"replicate weights {names} ({', '.join(how) or 'a scale for each'})")
    return f"the survey's {joined(said)}"
