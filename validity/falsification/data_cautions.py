"""Cautions about the data and the fits, which are the same whatever the method and the scale."""

import math
from collections.abc import Iterator

import numpy as np

from validity.errors import listing
from validity.inference.t import quick_p_values
from validity.inputs.outcomes import Outcome
from validity.inputs.sample import take
from validity.results.caution import FEWEST_EVENTS, Caution, few_clusters, large_alpha
from validity.results.summary import counted, number, p_phrase
from validity.scoring.differences import mean
from validity.scoring.held_out import HeldOut, Losses


def data_cautions(held_out: HeldOut, alpha: float) -> tuple[Caution, ...]:
    return held_out.once(("data cautions", alpha), lambda: tuple(_cautions(held_out, alpha)))


def _cautions(held_out: HeldOut, alpha: float) -> Iterator[Caution]:
    for proxy in held_out.losses[1:]:
        yield from _signal(held_out, proxy, alpha)
    for losses in held_out.losses:
        outcome = losses.outcome
        if outcome.kind == "continuous":
            yield from _heavy_tails(held_out, losses)
        else:
            yield from _few_events(held_out, outcome)
        if outcome.observation is not None:
            yield from _unlike_probabilities(held_out, outcome)
            yield from _extreme_weights(held_out, losses)
    yield from few_clusters(held_out.clusters, held_out.weights)
    fits = zip(held_out.sample.outcomes, held_out.calibrated.fits, strict=True)
    if separated := [outcome.name for outcome, own in fits if any(f.separated for f in own)]:
        yield Caution(
            "separation",
            f"The score separates the classes of {listing(separated)} in some calibration rows, "
            "so those fits use Platt's smoothed targets. Check that the outcome did not go into "
            "the score.",
            serious=False,
        )
    yield from held_out.sample.all_cautions
    yield from large_alpha(alpha)


def _signal(held_out: HeldOut, proxy: Losses, alpha: float) -> Iterator[Caution]:
    sample, outcome = held_out.sample, proxy.outcome
    p = quick_p_values(held_out.of_rows(proxy.base_rows - proxy.rows))[0]
    if p > alpha:
        yield Caution(
            "no_signal",
            f"The score's skill on the permissible proxy {outcome.name!r} is "
            f"{number(proxy.skill)}, not significantly above 0 ({p_phrase(p, alpha)}). Nothing "
            "shows that the score predicts it at all.",
        )
    elif outcome.kind != "categorical":
        weights, y = sample.weights_of(outcome), outcome.target(slice(None))
        if mean((y - mean(y, weights)) * (sample.score - sample.score[0]), weights) < 0:
            yield Caution(
                "reversed",
                f"A higher score goes with less of the permissible proxy {outcome.name!r}. "
                "The test does not look at direction, so check that this is as intended.",
                serious=False,
            )


def _few_events(held_out: HeldOut, outcome: Outcome) -> Iterator[Caution]:
    calibrated, classes = held_out.calibrated, len(outcome.classes)
    counts = [("", outcome.counts, FEWEST_EVENTS)]
    if not isinstance(calibrated.evaluated, slice):
        sides = {"calibrate": calibrated.ever_calibrates, "evaluate": calibrated.evaluated}
        for side, rows in sides.items():
            own = np.bincount(outcome.values[rows] + 1, minlength=classes + 1)[1:]
            counts.append((f" among those that {side}", own, FEWEST_EVENTS // 2))
    for where, own, fewest in counts:
        if own.min() < fewest:
            yield Caution(
                "few_events",
                f"The rarest class of {outcome.name!r} has {counted(int(own.min()), 'row')}"
                f"{where}. Under {fewest}, its calibration and standard errors are unreliable.",
            )
            return


def _unlike_probabilities(held_out: HeldOut, outcome: Outcome) -> Iterator[Caution]:
    """With the right probabilities, seen / probability has a mean of 1."""
    assert outcome.observation is not None
    found = held_out.of_rows(outcome.observation[held_out.calibrated.evaluated])
    if abs(found.estimate[0] - 1) > max(0.05, 4 * found.std_error[0]):
        yield Caution(
            "observed_mismatch",
            f"Weighted by their probabilities, the rows in which {outcome.name!r} was seen stand "
            f"for {found.estimate[0]:.0%} of the rows, not 100%. Keep the unseen rows in the data, "
            "with that outcome missing and not 0, and check the probabilities.",
        )


def _heavy_tails(held_out: HeldOut, losses: Losses) -> Iterator[Caution]:
    squares = (losses.rows - losses.mean) ** 2
    squares = squares if held_out.weights is None else squares * held_out.weights**2
    few = min(10, math.ceil(len(squares) / 100))
    carried = np.partition(squares, -few)[-few:].sum()
    if carried > squares.sum() / 2:
        column = losses.outcome.column
        yield Caution(
            "heavy_tails",
            f"{carried / squares.sum():.0%} of the variance of the loss for "
            f"{losses.outcome.name!r} comes from {counted(few, 'row')}, so the standard errors "
            f'are unreliable. Transform it: Continuous({column!r}, transform="log") or "rank", '
            f"which on the command line are log({column}) and rank({column}).",
        )


def effective_rows(held_out: HeldOut, losses: Losses) -> float:
    """Kish's effective sample size for one outcome, in the evaluated rows."""
    weights = take(held_out.sample.weights_of(losses.outcome), held_out.calibrated.evaluated)
    return float(len(losses.rows) if weights is None else weights.sum() ** 2 / (weights @ weights))


def _extreme_weights(held_out: HeldOut, losses: Losses) -> Iterator[Caution]:
    weights = held_out.sample.weights_of(losses.outcome)
    assert weights is not None
    weights = weights[held_out.calibrated.evaluated]
    seen, effective = weights[weights > 0], effective_rows(held_out, losses)
    if seen.max() > 10 * seen.mean() or effective < len(seen) / 4:
        share = seen.max() / seen.sum()
        yield Caution(
            "extreme_weights",
            f"Some rows of {losses.outcome.name!r} were very unlikely to be seen: one carries "
            f"{share:.1%} of the weight, and {counted(len(seen), 'row')} count as "
            f"{effective:,.0f}. Consider leaving out the rows with the lowest probabilities, seen "
            "or not, which narrows the population that the verdict is about.",
            serious=bool(share > 0.01),
        )
