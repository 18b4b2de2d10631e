"""Cautions about the data and the fits, which are the same whatever the method and the scale."""

from collections.abc import Iterator

from validity.arrays import Array, kish, mean
from validity.errors import listing
from validity.fits.fit import is_separated
from validity.inference.t import t_test
from validity.outcomes.outcome import Outcome
from validity.results.caution import Caution, few_clusters, large_alpha
from validity.results.summary import counted, number, p_phrase
from validity.scoring.differences import mean_of
from validity.scoring.held_out import HeldOut, Losses


def data_cautions(held_out: HeldOut, alpha: float) -> tuple[Caution, ...]:
    return held_out.once(("data cautions", alpha), lambda: tuple(_cautions(held_out, alpha)))


def _cautions(held_out: HeldOut, alpha: float) -> Iterator[Caution]:
    sample, fold_fits = held_out.sample, held_out.fold_fits
    for proxy in held_out.losses[1:]:
        yield from _signal(held_out, proxy, alpha)
    sides = {"calibrate": fold_fits.ever_calibrates, "evaluate": fold_fits.evaluated}
    for losses in held_out.losses:
        outcome = losses.outcome
        yield from outcome.checks(sample.design, sides, losses.rows)
        if outcome.observation is not None:
            observation = outcome.observation[fold_fits.evaluated]
            yield from _unlike_probabilities(held_out, outcome, observation)
            yield from _extreme_weights(outcome, held_out.design.row_weights * observation)
    yield from few_clusters(held_out.design)
    fits = zip(sample.outcomes, fold_fits.fits, strict=True)
    if separated := [outcome.name for outcome, by_fold in fits if any(map(is_separated, by_fold))]:
        yield Caution(
            "separation",
            f"The score separates the classes of {listing(separated)} in some calibration rows, "
            "so those fits use Platt's smoothed targets. Check that the outcome did not go into "
            "the score.",
            serious=False,
        )
    yield from sample.all_cautions
    yield from large_alpha(alpha)


def _signal(held_out: HeldOut, proxy: Losses, alpha: float) -> Iterator[Caution]:
    sample, outcome = held_out.sample, proxy.outcome
    [p] = t_test(mean_of(proxy.base_rows - proxy.rows, held_out.design))
    if p > alpha:
        yield Caution(
            "no_signal",
            f"The score's skill on the permissible proxy {outcome.name!r} is "
            f"{number(proxy.skill)}, not significantly above 0 ({p_phrase(p, alpha)}). Nothing "
            "shows that the score predicts it at all.",
        )
    elif (y := outcome.ordered()) is not None:
        weights = sample.weights_of(outcome)
        if mean((y - mean(y, weights)) * (sample.score - sample.score[0]), weights) < 0:
            yield Caution(
                "reversed",
                f"A higher score goes with less of the permissible proxy {outcome.name!r}. "
                "The test does not look at direction, so check that this is as intended.",
                serious=False,
            )


def _unlike_probabilities(
    held_out: HeldOut, outcome: Outcome, observation: Array
) -> Iterator[Caution]:
    """With the right probabilities, seen / probability has a mean of 1."""
    share = mean_of(observation, held_out.design)
    if abs(share.estimate[0] - 1) > max(0.05, 4 * share.std_error[0]):
        yield Caution(
            "observed_mismatch",
            f"Weighted by their probabilities, the rows in which {outcome.name!r} was seen stand "
            f"for {share.estimate[0]:.0%} of the rows, not 100%. Keep the unseen rows in the data, "
            "with that outcome missing and not 0, and check the probabilities.",
        )


def _extreme_weights(outcome: Outcome, weights: Array) -> Iterator[Caution]:
    seen = weights[weights > 0]
    if seen.max() > 10 * seen.mean() or kish(seen) < len(seen) / 4:
        share = seen.max() / seen.sum()
        yield Caution(
            "extreme_weights",
            f"Some rows of {outcome.name!r} were very unlikely to be seen: one carries "
            f"{share:.1%} of the weight, and {counted(len(seen), 'row')} count as "
            f"{kish(seen):,.0f}. Consider leaving out the rows with the lowest probabilities, seen "
            "or not, which narrows the population that the verdict is about.",
            serious=bool(share > 0.01),
        )
