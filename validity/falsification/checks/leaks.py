"""Checks for leaks that a mean loss can miss: in the ranking, at the top, and in one class."""

from collections.abc import Iterator

import numpy as np

from validity.arrays import Array, people_in
from validity.falsification.checks.check import Check, Question
from validity.fits.basis import line_basis
from validity.inference.t import t_statistic
from validity.results.caution import FEWEST_EVENTS
from validity.results.summary import joined, number, p_phrase
from validity.scoring.concordance import comparable_levels, repeated_as
from validity.scoring.flexible import by_class, flagged
from validity.scoring.held_out import HeldOut
from validity.scoring.interactions import score_trend
from validity.scoring.lack_of_fit import FEWEST_FLAGGED, Curve
from validity.scoring.scales import differences_on
from validity.scoring.tallied import tallied

_TOP_SHARES = (0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.25)
_Z_MORE_SKILL = 1.645
_Z_ADDS = 2.7  # One of the 16 flags passes this by chance about 4% of the time.
_MOST_LEVELS = 256
_MOST_MISSED = 1 / 3


def leaks(question: Question) -> Iterator[Check]:
    held_out, analysis = question.held_out, question.analysis
    # A ranking does not allow for covariates.
    if analysis.scale != "concordance" and not analysis.given:
        yield from held_out.once("ranking", lambda: list(_ranking(tallied(held_out))))
    if analysis.given:
        yield from _interactions(held_out)
    if "skill" in held_out.scales:
        yield from held_out.once("top leak", lambda: list(_top_leak(tallied(held_out))))
        yield from _class_leak(question)


def _ranking(held_out: HeldOut) -> Iterator[Check]:
    """Skill runs lower for a rare outcome, even where the score ranks it better."""
    first, *proxies = held_out.outcomes
    weights_of, pairs = held_out.sample.weights_of, {}
    for proxy in proxies:
        if first.levels is not None and proxy.levels is not None:
            weights = [outcome.level_weights(weights_of(outcome)) for outcome in (first, proxy)]
            levels = comparable_levels(first.levels, weights[0], proxy.levels, weights[1])
            pairs[proxy.name] = [_strength(held_out, *x) for x in zip(levels, weights, strict=True)]
    name = max(pairs, key=lambda name: pairs[name][0] - pairs[name][1], default=None)
    if name is not None and pairs[name][0] >= pairs[name][1]:
        yield Check(
            "ranking",
            lambda: (
                f"The score ranks {first.name!r} at least as well as {name!r}: the concordances "
                f"(AUCs) are {pairs[name][0]:.3f} and {pairs[name][1]:.3f}. Losses and skills "
                'depend on the base rates, and ranks do not. Test with scale="concordance".'
            ),
        )


def _interactions(held_out: HeldOut) -> Iterator[Check]:
    """Where a flexible model finds much that additive ones miss, there is more that it misses."""
    if (missed := score_trend(held_out).missed) > _MOST_MISSED:
        yield Check(
            "interactions",
            lambda: (
                f"Of what additive splines in the covariates leave of the score, at least "
                f"{missed:.0%} is steps or interactions in those same covariates. The pass may owe "
                "all to them. Add them to `given`, as rules or as columns of their own."
            ),
        )


def _strength(held_out: HeldOut, levels: Array, weights: Array | None) -> float:
    """max(C, 1 − C), from a table of the outcome's levels by the score's bins."""
    bins, count = len(held_out.bins.rows), int(levels.max()) + 1
    if count > _MOST_LEVELS:
        levels, count = levels * _MOST_LEVELS // count, _MOST_LEVELS
    cells = np.bincount(
        repeated_as(levels, held_out.bins.codes) * count + levels, weights, bins * count
    )
    table = cells.reshape(bins, count) / cells.sum()
    lower_levels = np.cumsum(table, axis=1) - table
    below = np.cumsum(lower_levels, axis=0) - lower_levels / 2
    concordance = (table * below).sum() / (table.sum(axis=0) @ lower_levels.sum(axis=0))
    return float(max(concordance, 1 - concordance))


def _top_leak(held_out: HeldOut) -> Iterator[Check]:
    """Decisions are made at the ends of a score, where few rows have little say in a mean."""
    first = held_out.outcomes[0]
    for end, flag in _flags_that_add(held_out) if first.is_scalar else ():
        coarse = flagged(held_out, flag[held_out.bins.codes].view(np.int8))
        z = -t_statistic(differences_on(coarse, "skill", "sandwich").contrast)
        if (z > _Z_MORE_SKILL).any():
            share = held_out.bins.mass @ flag / held_out.bins.mass.sum()
            impermissible, proxy = coarse.losses[0], coarse.losses[int(np.nanargmax(z)) + 1]
            message = (
                f"The {end} {share:.1%} of the scores single out {first.name!r}. A flag on them "
                f"has a skill of {number(impermissible.skill)} on it, against "
                f"{number(proxy.skill)} on {proxy.outcome.name!r}, and tells more of it than the "
                "score's trend does. If decisions are made there, audit them with disparate_impact."
            )
            yield Check("top_leak", message.__str__)
            return


def _flags_that_add(held_out: HeldOut) -> Iterator[tuple[str, Array]]:
    """Flags on the bins that add to the first outcome's trend in the score.

    The trend is the score and a cubic in its normal scores, so that a smooth bend is no leak at an
    end. Each flag gets a score test, in the direction in which its rows differ from the rest.
    """
    score, bins = held_out.sample.score, held_out.bins
    x = held_out.sample.design.sums(bins.codes, line_basis(score).standardise(score)) / bins.rows
    terms = np.column_stack([x, np.vander(bins.normal_scores, 4)])
    trend = Curve(held_out, held_out.outcomes[0], terms)
    from_mean = trend.sums - trend.mass * trend.sums.sum() / trend.mass.sum()
    ends = {"top": 1 - bins.share_below, "bottom": bins.share_below}
    flags = {
        tuple(flag): (end, flag)
        for end, beyond in ends.items()
        for flag in (beyond < share for share in _TOP_SHARES)
        if bins.rows @ flag >= FEWEST_FLAGGED
    }
    for end, flag in flags.values():
        if trend.gains_from(flag, np.sign(flag @ from_mean), _Z_ADDS):
            yield end, flag


def _class_leak(question: Question) -> Iterator[Check]:
    """Classes that the score cannot tell apart dilute the one that it can."""
    classes, analysis = by_class(question.held_out), question.analysis
    p_values = {}
    for alone in classes:
        if people_in(alone.outcomes[0].target(), alone.sample.design.frequencies) >= FEWEST_EVENTS:
            asked = Question(alone, analysis)
            p_values[alone] = max(q.p_values("skill").max() for q in (asked, asked.with_splines()))
    if not p_values:
        return
    worst = max(p_values, key=p_values.__getitem__)

    def explain() -> str:
        skills = (f"{x.outcomes[0].name!r} {number(x.losses[0].skill)}" for x in p_values)
        weakest = min(proxy.skill for proxy in worst.losses[1:])
        return (
            f"The class {worst.outcomes[0].name!r}, taken against the rest, would not pass on the "
            f"skill scale ({p_phrase(p_values[worst], analysis.alpha)}). The score's skills are "
            f"{joined(skills)}, and its lowest on a proxy is {number(weakest)}. Test the classes "
            "one by one with falsify_family."
        )

    yield Check("class_leak", explain, p_value=float(p_values[worst]))
