"""A second implementation of the tests, which shares no statistics with `validity`.

It follows the manual's formulas, in NumPy, SciPy and scikit-learn. `python -m tests.independent`
stores what it gives in `figures.json`, and the tests compare `validity` with that.
"""

import json
from pathlib import Path

FIGURES = Path(__file__).with_name("figures.json")


def stored(part):
    return json.loads(FIGURES.read_text(encoding="utf-8"))[part]
