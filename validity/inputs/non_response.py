"""Labelled codes that seem to stand for no answer, such as 9 for "Refused"."""

import re
from collections.abc import Collection
from typing import Any

import pandas as pd

from validity.inputs.spelling import NO_VALUE, folded, truth
from validity.inputs.value_labels import coded, label_of_code, shows_labels
from validity.results.caution import Caution
from validity.results.summary import counted, joined

_WORDS = re.compile(
    r"\b(refus\w+|declined to|unknown|missing|inapplicable|skipped|dk|niu|unsure|non-?response"
    r"|(don'?t|do not|doesn'?t|does not) (know|apply)|no (answer|response|data)|prefer not"
    r"|not (applicable|answered|ascertained|asked|available|in universe|known|recorded|reported"
    r"|scored|stated|sure)|keine angabe|weiss nicht|ne sait pas|no sabe)\b"
)
_NINES = re.compile(r"9+[6-9]?")


def non_response(column: pd.Series, named: Collection[Any] = ()) -> tuple[Caution, ...]:
    """A caution for such codes. `named` has the values, as shown, that a rule has dealt with."""
    labels = label_of_code(column)
    if not labels:
        return ()
    rows = coded(column).value_counts()
    plain = [code for code in rows.index if code not in labels and not isinstance(code, str)]
    yes_and_no = {0, 1} <= set(map(truth, labels.values()))

    def is_doubtful(code: Any, label: str) -> bool:
        if label in NO_VALUE or _WORDS.search(folded(label)):
            return True
        if yes_and_no:
            return truth(label) is None and not any(map(is_other_answer, named))
        if not plain or isinstance(code, str):
            return False
        return code < 0 <= min(plain) or (code > max(plain) + 1 and _is_nines(code))

    def is_other_answer(value: Any) -> bool:
        return value not in NO_VALUE and truth(labels.get(value, value)) is None

    doubtful = {
        code: label
        for code, label in labels.items()
        if code in rows.index
        and (label if shows_labels(column) else code) not in named
        and is_doubtful(code, label)
    }
    if not doubtful:
        return ()
    message = (
        f"The column {column.name!r} has "
        f"{joined(f'{_text(code)} ({label!r})' for code, label in doubtful.items())} in "
        f"{counted(int(rows.loc[list(doubtful)].sum()), 'row')}, which was taken as a value like "
        "any other. If it means a missing value, read the file with "
        f"{' '.join(f'--na-value {label!r}' for label in doubtful.values())}."
    )
    return (Caution("other_label", message, serious=False),)


def _text(code: Any) -> str:
    return str(code).removesuffix(".0")


def _is_nines(code: float) -> bool:
    return _NINES.fullmatch(_text(code)) is not None
