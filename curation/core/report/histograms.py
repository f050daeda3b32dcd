"""Count values in bins of a round width."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from curation.core.report.items import Figure, Histogram, LeftOut

_MAX_BINS = 40
# A few far values would squeeze all the others into the first bins.
_TAIL_SHARE = 0.005
_TAIL_STRETCH = 1.5


def histogram(
    name: str,
    title: str,
    note: str,
    values: Mapping[str, Sequence[float]],
    x_label: str,
    counted: str,
    *,
    span: tuple[float, float] | None = None,
) -> Figure | LeftOut:
    """A series for each split. The axis covers at least `span`. `counted` is a plural noun."""
    values = {split: own for split, own in values.items() if own}
    ordered = sorted(value for own in values.values() for value in own)
    low, high = ordered[0], ordered[-1]
    if low == high:
        return LeftOut(f"The figure {name}", f"{x_label} is {low:g} for all {counted}.")
    discrete = all(isinstance(value, int) for value in ordered)
    usual = ordered[math.ceil((len(ordered) - 1) * (1 - _TAIL_SHARE))]
    if span:
        low, high = min(low, span[0]), max(high, span[1])
    elif high - low > max(_TAIL_STRETCH * (usual - low), _MAX_BINS * discrete) and usual > low:
        high = usual
    # A small release fills few bins.
    step = _round_step((high - low) / min(_MAX_BINS, max(20, len(ordered) // 4)), discrete)
    first = _bin(low, step)
    last = _bin(high, step) if discrete else math.ceil(round(high / step, 9)) - 1
    edges = [round(number * step, 9) for number in range(first, last + 2)]
    series = {}
    for split, own in values.items():
        counts = Counter(min(_bin(value, step), last) for value in own)
        series[split] = [counts[number] for number in range(first, last + 1)]
    if step != 1 or not discrete:
        note += f" The bins are {step:g} wide."
    if beyond := sum(value > high and value >= edges[-1] for value in ordered):
        note += f" The last bin also holds all higher values ({beyond:,}, up to {ordered[-1]:g})."
    records = [
        {"from": start, "below": end} | {split: counts[n] for split, counts in series.items()}
        for n, (start, end) in enumerate(zip(edges, [*edges[1:-1], None], strict=False))
    ]
    chart = Histogram(edges, series, x_label, f"Share of {counted} (%)", discrete)
    return Figure(name, title, note.strip(), chart, records)


def _round_step(least: float, discrete: bool) -> float:
    if discrete and least <= 2:
        return 1
    power = 10 ** math.floor(math.log10(least))
    factors = (1, 2, 5, 10) if discrete else (1, 2, 2.5, 5, 10)
    return next(factor * power for factor in factors if factor * power >= least * (1 - 1e-9))


def _bin(value: float, step: float) -> int:
    # Rounded first, as 0.3 / 0.1 is just under 3.
    return math.floor(round(value / step, 9))
