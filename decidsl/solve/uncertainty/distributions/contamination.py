"""`contamination`: a band whose upper bounds never bind, since any one cell may take the whole share."""

from dataclasses import replace

from decidsl.model.rationals import Indices
from decidsl.solve.formulation import Polytope
from decidsl.solve.uncertainty.distributions.band import Band


class Contamination(Band):
    def polytope(self, classes: Indices | None = None) -> Polytope:
        band = super().polytope(classes)
        return replace(band, rows=band.rows[:1], right=band.right[:1])
