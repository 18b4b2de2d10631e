"""Posterior draws as plain arrays, which save and load without PyMC or ArviZ."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Draws:
    """Arrays by ArviZ group and variable. `dims` names a variable's axes after chain and draw."""

    groups: dict[str, dict[str, np.ndarray]]
    dims: dict[str, tuple[str, ...]]
    coords: dict[str, tuple[str, ...]]

    def to_arviz(self) -> Any:
        from validity.inference.bayes.backend import to_arviz

        return to_arviz(self.groups, self.dims, self.coords)
