"""`contamination`: the stated distribution, mixed with a share of any other."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

from ..fields import expect, get, number
from ..style import Style
from .between import Between


class Contamination(Between):
    @cached_property
    def share(self) -> Fraction:
        share = number(get(self.data, "share", str))
        expect(0 <= share <= 1, "a share lies outside 0 to 1")
        return share

    @cached_property
    def bounds(self) -> tuple[list[int], list[int], int]:
        """Each cell keeps the rest of its stated probability, and may take the whole share besides."""
        top, bottom = self.share.as_integer_ratio()
        low = [weight * (bottom - top) for weight in self.nominal]
        return low, [weight + top * self.total for weight in low], bottom * self.total

    def words(self, style: Style) -> Iterator[str]:
        yield f"that is {self.table}, mixed with a share of {style.number(self.share)} of any other"
