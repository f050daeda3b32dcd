"""How many groups and captions there were at each step, up to the release."""

from collections.abc import Iterator, Mapping
from typing import Any

from curation.core.formats.ids import SPLITS
from curation.core.report.dataset import Dataset
from curation.core.report.items import Bar, BarChart, Figure, Item, LeftOut
from curation.core.report.tabulating import ALL, DASH, by_split, number_table, shortened

_MAX_REASON_LENGTH = 44


def funnel(dataset: Dataset, stats: Mapping[str, Mapping[str, Any]]) -> Iterator[Item]:
    steps = dataset.fact("funnel") or {}
    stated = {split: steps[split] for split in SPLITS if split in steps and steps[split]["groups"]}
    if not stated:
        yield LeftOut("The funnel", dataset.why_unstated("its groups and captions at each step"))
        if dropped := dataset.fact("dropped"):
            reasons = [[_sentence_case(reason), count] for reason, count in sorted(dropped.items())]
            title, note = "What was left out of the release", "As its manifest states it."
            yield number_table("left-out", title, note, ["Reason", "Count"], reasons)
        return
    losses = {
        _sentence_case(reason): {s: own["left_out"].get(reason, 0) for s, own in stated.items()}
        for reason in sorted({reason for own in stated.values() for reason in own["left_out"]})
    }
    released = {split: stats[split]["captions"] for split in stated}
    collected = {s: released[s] + sum(own["left_out"].values()) for s, own in stated.items()}
    rows = {
        "Groups formed": {split: own["groups"] for split, own in stated.items()},
        "Groups with a caption": {split: own["captioned_groups"] for split, own in stated.items()},
        "Captions collected": collected,
        **{f"{DASH} {reason}": counts for reason, counts in losses.items()},
        "Captions released": released,
        "Groups released": {split: stats[split]["groups"] for split in stated},
        "Videos dropped": {split: own["dropped_videos"] for split, own in stated.items()},
    }
    if len(stated) > 1:
        rows = {step: counts | {ALL: sum(counts.values())} for step, counts in rows.items()}
    title = "From groups to the release"
    dashes = "A row with a dash counts the captions that were left out for that reason. "
    note = (
        f"{dashes * bool(losses)}Videos dropped counts those that the filter, votes or review "
        f"took from the released captions.{dataset.without_test}"
    )
    yield by_split("funnel", title, note, "Step", rows)
    if not losses:
        yield LeftOut("The figure funnel", "No caption was left out of the release.")
        return
    bars = [
        Bar("Collected", sum(collected.values())),
        *(
            Bar(shortened(reason, _MAX_REASON_LENGTH), sum(counts.values()), is_loss=True)
            for reason, counts in losses.items()
        ),
        Bar("Released", sum(released.values())),
    ]
    yield Figure(
        "funnel",
        "From collected to released captions",
        f"The hatched bars were left out, each for its reason.{dataset.without_test}",
        BarChart({"Captions": bars}),
        [{"step": bar.label, "captions": bar.value} for bar in bars],
    )


def _sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]
