"""Rebuild figures.json. Of `validity`, only the loaders of the public data sets are used."""

import json
import re

from tests.independent import FIGURES, real_data, simulated
from validity import datasets

figures = {
    "real_data": real_data.figures(datasets.compas(), datasets.lsac(), datasets.rand()),
    "simulated": simulated.figures(),
}
# Each list of numbers goes on one line.
text = re.sub(r"\[[^]]*]", lambda m: json.dumps(json.loads(m[0])), json.dumps(figures, indent=1))
FIGURES.write_text(text + "\n", encoding="utf-8")
print(FIGURES)
