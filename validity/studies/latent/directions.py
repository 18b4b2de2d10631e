"""Each cell's derivative of the log likelihood, in the model's parameters and in some it lacks.

A derivative is the expectation, given the cell, of what it would be if Y* were seen.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from validity.arrays import Array
from validity.inference.bayes.latent import GROUP
from validity.studies.latent.population import Population


@dataclass(frozen=True, eq=False)
class Directions:
    """At a population's one draw. Each method gives an array of cells × parameters."""

    population: Population

    @cached_property
    def expected_rows(self) -> Array:
        return (self.population.counts.by_bin[:, None, None] * self.population.cells[0]).ravel()

    @cached_property
    def _membership(self) -> Array:
        """P(Y* | cell), by bin, g, pattern and Y*."""
        responses = np.swapaxes(self.population.responses[0], 1, 2)
        joint = self.population.construct[0][:, :, None] * responses
        return joint / joint.sum(axis=-1, keepdims=True)

    @cached_property
    def _errors(self) -> Array:
        """Each proxy less its chance, by g, pattern, Y* and proxy."""
        return self.population.counts.patterns[:, None] - self.population.positive[0][:, None]

    def _by_cell(self, values: Array) -> Array:
        shape = self.population.counts.rows.shape
        return np.broadcast_to(values, shape + values.shape[-1:]).reshape(np.prod(shape), -1)

    def impermissible(self, terms: Array) -> Array:
        """For `terms` of each bin, in the log odds of g."""
        residual = [0, 1] - self.population.group[0, :, 1:]
        return self._by_cell(residual[..., None, None] * terms[:, None, None])

    def construct(self, terms: Array, by_group: bool = False) -> Array:
        """For `terms` of each bin, or those times g − ½, in the log odds of Y*."""
        residual = self._membership[..., 1] - self.population.construct[0][..., 1:]
        residual = residual * GROUP[:, None] if by_group else residual
        return self._by_cell(residual[..., None] * terms[:, None, None])

    def follows_score(self, proxy: int) -> Array:
        """For the score, in one proxy's log odds without Y* and with it."""
        residual = self._membership * self._errors[..., proxy]
        return self._by_cell(residual * self.population.counts.terms[:, 1, None, None, None])

    def shared_errors(self, first: int, second: int) -> Array:
        """For two proxies' log odds ratio, given Y* and g."""
        both = self._errors[..., first] * self._errors[..., second]
        return self._by_cell((self._membership * both).sum(axis=-1, keepdims=True))

    @cached_property
    def own(self) -> Array:
        """For a, b, α, β and d, in that order. Any bends follow their curve's slope."""
        terms = self.population.counts.terms
        by_class = self._membership[..., None] * self._errors
        bias = (by_class * GROUP[:, None, None, None]).reshape(*by_class.shape[:3], -1)
        return np.hstack(
            [
                self.impermissible(terms),
                self.construct(terms),
                self.construct(terms[:, :1], by_group=True),
                *map(self._by_cell, (by_class[..., 1, :], -by_class[..., 0, :], bias)),
            ]
        )
