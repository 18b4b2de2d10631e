"""Cautions about the data and the fits, which are the same whatever the method."""

from collections.abc import Iterator

import numpy as np

from validity.arrays import Array, kish, mean
from validity.design import Design
from validity.errors import listing
from validity.fits.fit import is_separated
from validity.inference.t import t_test
from validity.ordered import Ordered
from validity.outcomes.outcome import Outcome
from validity.results.caution import Caution, large_alpha, repeated_psus
from validity.results.summary import counted, number, p_phrase
from validity.scoring.concordance import repeated_as
from validity.scoring.contrast_rows import concordance_of, paired_levels
from validity.scoring.differences import mean_of
from validity.scoring.held_out import HeldOut, Losses
from validity.scoring.tallied import tallied

_FEWEST_CLUSTERS = 5
_FEWEST_EFFECTIVE_ROWS = 50
_LARGEST_WEIGHT = 0.05
_HIGHEST_SKILL = 0.9


def data_cautions(held_out: HeldOut, alpha: float, scale: str) -> tuple[Caution, ...]:
    by_losses = scale != "concordance"
    return held_out.once(
        ("data cautions", alpha, by_losses), lambda: tuple(_cautions(held_out, alpha, by_losses))
    )


def _cautions(held_out: HeldOut, alpha: float, by_losses: bool) -> Iterator[Caution]:
    sample, fold_fits = held_out.sample, held_out.fold_fits
    for proxy in held_out.losses[1:]:
        yield from _signal(held_out, proxy, alpha) if by_losses else _direction(held_out, proxy)
        yield from _too_good(proxy)
    if not by_losses:
        yield from _coarsened(held_out)
    sides = {"calibrate": fold_fits.ever_calibrates, "evaluate": fold_fits.evaluated}
    for outcome in held_out.outcomes:
        yield from outcome.checks(sample.design, sides, by_losses)
        if outcome.observation is not None:
            observation = outcome.observation[fold_fits.evaluated]
            yield from unlike_probabilities(held_out.design, outcome, observation)
            yield from _seldom_seen(outcome, held_out.design.row_weights * observation)
    yield from _few_clusters(held_out.design)
    yield from _extreme_weights(sample.design)
    fits = zip(sample.outcomes, fold_fits.fits, strict=True)
    if separated := [outcome.name for outcome, by_fold in fits if any(map(is_separated, by_fold))]:
        yield Caution(
            "separation",
            f"The score{' or a covariate' if sample.given else ''} separates the classes of "
            f"{listing(separated)} in some calibration rows, "
            "so those fits use Platt's smoothed targets. Check that the outcome did not go into "
            "the score.",
            serious=False,
        )
    yield from _outlier(held_out.bins.ordered, sample.score_name)
    yield from sample.all_cautions
    yield from large_alpha(alpha)


def signal(held_out: HeldOut, proxy: Losses, known: float | None = None) -> float:
    """The p-value of the score's skill on a proxy. A batch may have made it `known`."""
    return held_out.once(
        ("signal", proxy), lambda: signals(proxy, held_out.design)[0] if known is None else known
    )


def signals(losses: Losses, design: Design) -> Array:
    return t_test(mean_of(losses.base_rows - losses.rows, design))


def _signal(held_out: HeldOut, proxy: Losses, alpha: float) -> Iterator[Caution]:
    outcome = proxy.outcome
    if (p := signal(held_out, proxy)) > alpha:
        yield Caution(
            "no_signal",
            f"The score's skill on the permissible proxy {outcome.name!r} is "
            f"{number(proxy.skill)}, not significantly above 0 ({p_phrase(p, alpha)}). Nothing "
            "shows that the score predicts it at all. Check the proxy, or get more rows.",
        )
    elif _falls_with_score(held_out, held_out.losses.index(proxy)):
        yield _reversed(
            outcome, "The test does not look at direction, so check that this is as intended."
        )


def _falls_with_score(held_out: HeldOut, position: int) -> bool:
    held_out = tallied(held_out)
    outcome = held_out.outcomes[position]
    if (levels := outcome.levels) is None:
        return False
    bins = held_out.bins
    weights = outcome.level_weights(held_out.sample.weights_of(outcome))
    ranks = repeated_as(levels, bins.share_below[bins.codes])
    return bool(mean((levels - mean(levels, weights)) * ranks, weights) < 0)


def _direction(held_out: HeldOut, proxy: Losses) -> Iterator[Caution]:
    if concordance_of(held_out, proxy.outcome).value < 0.5:
        yield _reversed(proxy.outcome, "A pass needs more of it. If so meant, reverse one of them.")


def _reversed(proxy: Outcome, advice: str) -> Caution:
    message = f"A higher score goes with less of the permissible proxy {proxy.name!r}. {advice}"
    return Caution("reversed", message, serious=False)


def _too_good(proxy: Losses) -> Iterator[Caution]:
    if proxy.skill > _HIGHEST_SKILL:
        yield Caution(
            "too_good",
            f"The score's skill on {proxy.outcome.name!r} is {number(proxy.skill)}, which is near "
            "perfect. That happens when these rows trained the score, or the proxy went into it. "
            "Test on rows that the score has never seen.",
        )


def _coarsened(held_out: HeldOut) -> Iterator[Caution]:
    first, *proxies = held_out.outcomes
    for proxy, pair in zip(proxies, paired_levels(held_out), strict=True):
        for outcome, other, levels in zip((first, proxy), (proxy, first), pair, strict=True):
            if levels is not outcome.levels:
                yield Caution(
                    "coarsened",
                    f"To be comparable with {other.name!r}, {outcome.name!r} was cut at that "
                    f"outcome's quantiles into {int(levels.max()) + 1:,} classes, which have a "
                    f"concordance of {concordance_of(held_out, outcome, levels).value:.4f}. A "
                    "coarser outcome would otherwise have the higher one.",
                    serious=False,
                )


def _outlier(scores: Ordered, name: str) -> Iterator[Caution]:
    """A value ten times as far from the rest as they spread, such as a code for missing."""
    ordered = scores.values
    low, high = ordered[0], ordered[-1]
    inner = ordered[np.searchsorted(ordered, low, "right") : np.searchsorted(ordered, high)]
    if not len(inner):
        return
    for value, near, far in ((low, inner[0], high), (high, inner[-1], low)):
        if abs(value - near) / 10 > abs(far - near):
            [rows] = np.diff(scores.below(np.array([value, np.nextafter(value, np.inf)])))
            yield Caution(
                "outlier",
                f"The score {name!r} is {value:g} in "
                f"{counted(int(rows), 'row')}, and otherwise runs "
                f"from {min(near, far):g} to {max(near, far):g}. If that is a code for a missing "
                "value, leave those cells empty.",
                serious=False,
            )


def _few_clusters(design: Design) -> Iterator[Caution]:
    if "survey" in design.features:
        if design.df < _FEWEST_CLUSTERS - 1:
            yield Caution(
                "few_clusters",
                f"The survey's design gives {counted(design.df, 'degree')} of freedom. With under "
                f"{_FEWEST_CLUSTERS - 1}, its standard error is too rough to quote.",
            )
    elif design.clustered and design.units < _FEWEST_CLUSTERS:
        yield Caution(
            "few_clusters",
            f"The test rests on {design.units} clusters. With under {_FEWEST_CLUSTERS}, its "
            "standard error is too rough to quote. Get more clusters." + repeated_psus(design),
        )


def _extreme_weights(design: Design) -> Iterator[Caution]:
    if design.weights is None or design.effective_rows > design.n / 2:
        return
    share = design.weights.max() / design.total_weight
    if share > _LARGEST_WEIGHT or design.effective_rows < _FEWEST_EFFECTIVE_ROWS:
        yield Caution(
            "extreme_weights",
            f"One row carries {share:.1%} of the weight, and {counted(design.n, 'row')} count as "
            f"{design.effective_rows:,.0f}, so the result hangs on a few rows. Check the weights "
            "for a slip or a code for missing. If they are right, trim them.",
        )


def unlike_probabilities(design: Design, outcome: Outcome, observation: Array) -> Iterator[Caution]:
    """With the right probabilities, seen / probability has a mean of 1."""
    share = mean_of(observation, design)
    if abs(share.estimate[0] - 1) > max(0.05, 4 * share.std_error[0]):
        remedy = (
            "Keep the unseen rows in the data, with that outcome missing and not 0, and check the "
            "probabilities."
            if outcome.source is None
            else "The model of those probabilities does not fit. Give it other covariates, or for "
            "censored times choose an earlier horizon."
        )
        yield Caution(
            "observed_mismatch",
            f"Weighted by their probabilities, the rows in which {outcome.name!r} was seen stand "
            f"for {share.estimate[0]:.0%} of the rows, not 100%. {remedy}",
        )


def _seldom_seen(outcome: Outcome, weights: Array) -> Iterator[Caution]:
    seen = weights[weights > 0]
    if seen.max() > 10 * seen.mean() or kish(seen) < len(seen) / 4:
        share = seen.max() / seen.sum()
        yield Caution(
            "extreme_weights",
            f"Some rows of {outcome.name!r} were very unlikely to be seen: one carries "
            f"{share:.1%} of the weight, and {counted(len(seen), 'row')} count as "
            f"{kish(seen):,.0f}. Consider leaving out the rows with the lowest probabilities, seen "
            "or not, which narrows the population that the verdict is about.",
            serious=bool(share > (0.01 if outcome.source is None else 0.025)),
        )
