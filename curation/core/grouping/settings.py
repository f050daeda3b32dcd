from dataclasses import dataclass
from numbers import Integral, Real

from curation.core.errors import InputError

__all__ = ["GroupingSettings"]

_MAX_SIZE = 100


@dataclass(frozen=True)
class GroupingSettings:
    size: int = 6
    min_similarity: float | None = None  # least cosine between a member and the seed
    max_groups: int | None = None
    max_uses: int | None = None  # most groups that one video is in, as seed or neighbour
    seed: int = 0
    references: int = 0  # near but different clips, set against each group
    reference_margin: float = 0.05  # how far their cosine lies under the loosest member's

    def __post_init__(self) -> None:
        _check_whole("The group size", self.size, 2, _MAX_SIZE)
        _check_whole("The seed", self.seed, 0)
        if self.max_groups is not None:
            _check_whole("The most groups", self.max_groups, 1)
        if self.max_uses is not None:
            _check_whole("The most uses of one video", self.max_uses, 1)
        _check_whole("The number of references", self.references, 0, _MAX_SIZE)
        margin = self.reference_margin
        if not (isinstance(margin, Real) and 0 <= float(margin) <= 2):
            raise InputError(f"The reference margin lies between 0 and 2, not {margin!r}.")
        least = self.min_similarity
        if least is not None and not (isinstance(least, Real) and -1 <= float(least) <= 1):
            raise InputError(f"The least similarity is a cosine, from -1 to 1, not {least!r}.")


def _check_whole(name: str, value: object, least: int, most: int | None = None) -> None:
    whole = int(value) if isinstance(value, Integral) and not isinstance(value, bool) else None
    if whole is None or whole < least or (most is not None and whole > most):
        allowed = f"of {least} or more" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}.")
