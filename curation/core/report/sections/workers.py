"""Who wrote the captions, and what people found of them."""

from collections import Counter
from collections.abc import Iterator
from statistics import median

from curation.core.report.dataset import Dataset
from curation.core.report.items import Figure, Item, LeftOut, RankChart
from curation.core.report.tabulating import Value, number_table

_ORIGINS = {
    "crowd": "Captions by crowdworkers",
    "imported": "Imported captions",
    "mined": "Mined captions",
    "model": "Captions by a model",
}
_HEADER = ("Statistic", "Value")


def workers(dataset: Dataset) -> Iterator[Item]:
    origins = Counter(
        str(line.raw.get("source")) for split in dataset.captions for line in dataset.lines(split)
    )
    rows: list[list[Value]] = [[label, origins[k]] for k, label in _ORIGINS.items() if origins[k]]
    if rows and (unknown := origins.total() - sum(origins[key] for key in _ORIGINS)):
        rows.append(["Captions of unstated origin", unknown])
    counts = dataset.fact("captions_per_worker")
    if counts:
        if sum(counts) < origins["crowd"]:
            rows.append(["Of those, by known workers", sum(counts)])
        rows += [
            ["Crowdworkers", len(counts)],
            ["Median captions per worker", float(median(counts))],
            ["Most captions by one worker", max(counts)],
            ["That worker's share (%)", round(100 * max(counts) / sum(counts), 4)],
        ]
        if (seconds := dataset.fact("seconds_per_caption")) is not None:
            rows.append(["Median seconds per caption", float(seconds)])
    else:
        yield LeftOut("The workers", _why_no_workers(dataset, bool(rows), bool(origins["crowd"])))
    if rows:
        note = "Only released captions count, and the workers who wrote them."
        if counts and dataset.fact("seconds_per_caption") is not None:
            note += " The time is over all captions that were written."
        note = (note if counts else "") + dataset.without_test
        yield number_table("workers", "Who wrote the captions", note, _HEADER, rows)
    if counts and len(counts) > 1:
        yield Figure(
            "workers",
            "Captions per crowdworker",
            f"The {len(counts):,} workers, from the busiest.{dataset.without_test}",
            RankChart(counts, "Worker, by rank", "Captions"),
            [{"rank": rank, "captions": count} for rank, count in enumerate(counts, 1)],
        )
    yield from _verification(dataset)


def _why_no_workers(dataset: Dataset, has_origins: bool, has_crowd: bool) -> str:
    if has_origins and not has_crowd:
        return "No caption is marked as a crowdworker's."
    if "captions_per_worker" not in (dataset.facts or {}):
        return dataset.why_unstated("how many captions each worker wrote")
    if dataset.fact("captions_per_worker") is None:
        return "Their counts include the test captions, which are withheld."
    return "The release does not say which workers, if any, wrote the captions."


def _verification(dataset: Dataset) -> Iterator[Item]:
    if not (found := dataset.fact("certificate")):
        return
    rows: list[list[Value]] = [
        ["Pairs drawn at random", found["pairs"]],
        ["Votes", found["votes"]],
        ["Voters", found["voters"]],
        ["Found true (%)", round(100.0 * found["share"], 4)],
        ["95% interval, from (%)", round(100.0 * found["low"], 4)],
        ["95% interval, to (%)", round(100.0 * found["high"], 4)],
        ["Krippendorff's alpha", found["alpha"]],
    ]
    note = (
        f"A pair is a caption and one of its videos. Splits sampled: {found['split']}. An "
        "undecided pair counts as false. The data card gives the method and its caveats."
    )
    yield number_table("verification", "Verification by people", note, _HEADER, rows)
