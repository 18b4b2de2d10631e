"""Rates with their Monte Carlo errors, and tables of them, as Markdown."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from docs.scripts import DOCS
from tests.simulations.trials import ALPHA
from validity.studies.simulation.measures import most_passes


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(DOCS / "rates" / f"{name}.csv")


def plain(share: float, digits: int = 2) -> str:
    if pd.isna(share):
        return ""
    return f"{share:z.{digits}f}".replace("0.", ".").replace("-", "−")


def too_high(share: float, count: int) -> bool:
    return share > most_passes(ALPHA, count)


def error_rate(share: float, count: int) -> str:
    error = (share * (1 - share) / count) ** 0.5
    text = f"{plain(share, 3)}±{plain(error, 3)}" if error else f"{share:.0f}"
    return f"**{text}**" if too_high(share, count) else text


def highest(cases: pd.DataFrame) -> str:
    worst = cases.nlargest(1, "error rate")
    return error_rate(worst["error rate"].item(), worst["data sets"].item())


def span(shares: pd.Series, digits: int = 2) -> str:
    return " to ".join(dict.fromkeys(plain(x, digits) for x in (shares.min(), shares.max())))


def markdown(rows: Iterable[Mapping[str, Any]]) -> str:
    table = pd.DataFrame(rows).fillna("")
    lines = [f"| {' | '.join(map(str, line))} |" for line in [table.columns, *table.to_numpy()]]
    return "\n".join([lines[0], "|" + "---|" * table.shape[1], *lines[1:]])


def filled(text: str) -> str:
    """With each paragraph of prose wrapped anew."""
    blocks = [x.strip() for x in text.split("\n\n") if x.strip()]
    wrap = textwrap.TextWrapper(100, break_long_words=False, break_on_hyphens=False).fill
    return "\n\n".join(x if x[0] in "|-#!" else wrap(x) for x in blocks) + "\n"
