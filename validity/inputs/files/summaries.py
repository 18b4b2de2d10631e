"""Rows that sum up others: each has a statistic's name, and that statistic of the rows above it.

A name alone proves nothing, since "N", "Max" and "Total" are also labels of data.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from validity.arrays import Array
from validity.errors import InputError
from validity.inputs.files.layout import Row
from validity.inputs.numerals import Marks, with_points

Statistics = tuple[Callable[[Array], Any], ...]

_TOTAL = r"(sub-?)?totals?|totale|totaal|sum|summe|gesamt\w*|ergebnis"
_STATISTICS: dict[str, Statistics] = {
    f"{_TOTAL}|all|overall": (np.sum, np.mean, len),
    "average|avg|mean|mittelwert|moyenne": (np.mean,),
    "n|count|obs|observations|anzahl": (len,),
    r"s\.?d|std?\.? ?dev(iation|p)?|std|standard deviation": (partial(np.std, ddof=1), np.std),
    "varp?|variance": (partial(np.var, ddof=1), np.var),
    "median": (np.median,),
    "min|minimum": (np.min,),
    "max|maximum": (np.max,),
    # These count only below one of the others.
    r"s\.?e|sem|std\.? ?err(or)?|standard error|range|mode|iqr|q[13]|missing|(25|50|75)%": (),
}
_LABEL = rf"(?i)^((.+ )?({'|'.join(_STATISTICS)})( \(.*\))?|({_TOTAL}) .+)[.:]?$"
_MARKED = r"^[+-]?[\d.,]*\d([eE][+-]?\d+)?$"
_POINTED = r"^[+-]?\d*\.?\d+([eE][+-]?\d{1,2})?$"
_LAST_ROWS = 20
_MOST_MISSES = 100
_MOST_STACKED = 4  # Summaries of one group, one below the other.


def suspected(rows: list[Row]) -> bool:
    """Whether a few rows give reason to search them all. A common label is one of the data."""
    counts = Counter(cell for row in rows for cell in enumerate(row))
    return any(n <= max(1, len(rows) / 4) and re.match(_LABEL, x) for (_, x), n in counts.items())


def find(columns: list[Any], marks: Marks) -> dict[int, str]:
    """The label of each such row by its position, from Arrow columns of text."""
    import pyarrow.compute as pc

    columns = [pc.utf8_trim_whitespace(column) for column in columns]
    labelled = sorted(
        (row, place, column[row].as_py())
        for place, column in enumerate(columns)
        for row in np.flatnonzero(pc.match_substring_regex(column, _LABEL)).tolist()
    )
    if not labelled:
        return {}
    numbers = _Numbers(columns, marks)
    found = _confirmed(labelled, numbers)
    # Whatever follows the last of them with no number is a note.
    below = range(max(found, default=len(numbers.values)) + 1, len(numbers.values))
    if np.isnan(numbers.values[below.start :]).all():
        found |= {row: columns[0][row].as_py() for row in below}
    return found


class _Numbers:
    """Every cell as a number, or else NaN."""

    def __init__(self, columns: list[Any], marks: Marks) -> None:
        import pyarrow.compute as pc

        def matching(cells: Any, pattern: str) -> Any:
            return pc.if_else(pc.match_substring_regex(cells, pattern), cells, None)

        self._texts = []
        for column in columns:
            digits = matching(pc.replace_substring_regex(column, r"[$€£%' ]", ""), _MARKED)
            with suppress(InputError):
                digits = with_points("", digits, marks)
            self._texts.append(matching(digits, _POINTED))
        self.values = np.column_stack([texts.cast("double").to_numpy() for texts in self._texts])

    def agreement(self, row: int, above: Array, statistics: Statistics) -> tuple[bool, bool]:
        """Whether most of a row's numbers sum up those above, and whether that is beyond chance."""
        places = np.flatnonzero(~np.isnan(self.values[row])).tolist()
        telling, votes = [], len(places)
        for place in places:
            value, cells = self.values[row, place], self.values[above, place]
            cells, room = cells[~np.isnan(cells)], self._rounding(row, place)
            if len(cells) > 1 and set(np.diff([*cells[-50:], value])) in ({0}, {1}):
                votes -= 1  # A constant, or a row number, is also its column's mean or count.
            elif len(cells) and any(abs(f(cells) - value) <= room for f in statistics):
                telling.append(len(cells) > 2 and (value not in cells or len(set(cells)) > 10))
        return len(telling) > votes / 2, any(telling)

    def _rounding(self, row: int, place: int) -> float:
        size, decimals = (
            abs(self.values[row, place]),
            self._texts[place][row].as_py().split(".")[1:],
        )
        shown = 10.0 ** -len(decimals[0]) if decimals else float(size >= 100)
        return shown / 2 + 1e-9 * max(size, 1)


def _confirmed(labelled: list[tuple[int, int, str]], numbers: _Numbers) -> dict[int, str]:
    is_data = np.ones(len(numbers.values), dtype=bool)
    uses = Counter((place, label) for _, place, label in labelled)
    misses: Counter[tuple[int, str]] = Counter()
    found: dict[int, tuple[int, str]] = {}
    telling = set()
    for row, place, label in labelled:
        key, is_last = (place, label), row >= len(is_data) - _LAST_ROWS
        if row in found or (not is_last and (misses[key] > 2 or len(misses) > _MOST_MISSES)):
            continue
        statistics = _named_in(label)
        blocks = (np.flatnonzero(is_data[start:row]) + start for start in _starts(found, place))
        tries = (numbers.agreement(row, block, statistics) for block in blocks)
        agrees, tells = next((tried for tried in tries if tried[0]), (False, False))
        if agrees or (is_last and row - 1 in found and uses[key] == 1):
            found[row], is_data[row] = key, False
            telling |= {key} if tells else set()
        else:
            misses[key] += 1
    # A label that mostly sums nothing up is one of the data, which agreed by chance.
    kept = {key for key, hits in Counter(found.values()).items() if hits > uses[key] / 2}
    return {row: key[1] for row, key in found.items() if key in kept} if kept & telling else {}


def _named_in(label: str) -> Statistics:
    named = (fs for words, fs in _STATISTICS.items() if re.search(rf"(?i)\b({words})\b", label))
    return sum(named, ())


def _starts(found: dict[int, tuple[int, str]], place: int) -> Iterator[int]:
    """Where the rows summed up may start: below a summary, one in this column, or at the top."""
    for is_bound in (lambda _: True, lambda key: key[0] == place):
        bounds = (row + 1 for row in reversed(found) if is_bound(found[row]))
        yield from islice(bounds, _MOST_STACKED)
    yield 0
