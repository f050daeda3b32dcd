"""Croissant's responsible-AI and provenance fields, which NeurIPS asks of data sets.

They hold what the owner has stated and what can be counted. The rest is left out, not made up.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from curation.core.card_fields import CardFields
from curation.core.release.contents import Contents
from curation.core.release.manifest import ReleaseFacts
from groupcap_common.options import options_of

# By Croissant's name, the field of the data card that fills it.
_ASKED_BY_NEURIPS = {
    "rai:dataLimitations": "limits",
    "rai:dataBiases": "biases",
    "rai:personalSensitiveInformation": "personal_data",
    "rai:dataUseCases": "intended_use",
    "rai:dataSocialImpact": "social_impact",
    "rai:dataCollection": "sources",
}
_REQUIRED_BY_CROISSANT = ("homepage", "authors", "license")
_WRITERS = {
    "crowd": "Crowdworkers wrote",
    "imported": "Imported from a file:",
    "mined": "Mined from existing annotations:",
    "model": "A model wrote",
}


def responsible_ai(facts: ReleaseFacts, contents: Contents) -> dict[str, Any]:
    writers = contents.line_counts.written
    by_model = writers["model"] or contents.video_caption_sources["model"]
    source = {"@type": "prov:Entity", "name": "The videos", "description": facts.sources}
    stated = {
        **{key: getattr(facts, name) for key, name in _ASKED_BY_NEURIPS.items()},
        "rai:dataAnnotationProtocol": "\n\n".join(facts.instructions),
        "rai:annotatorDemographics": facts.annotators,
        "prov:wasDerivedFrom": [source] if facts.sources else [],
        "prov:wasGeneratedBy": [
            {"@type": "prov:Activity", "name": name, "description": description}
            for name, description in _activities(facts, contents, writers)
        ],
    }
    synthetic = {"rai:hasSyntheticData": bool(facts.generated or by_model)}
    return synthetic | {key: value for key, value in stated.items() if value}


def _activities(
    facts: ReleaseFacts, contents: Contents, writers: Counter[str]
) -> Iterator[tuple[str, str]]:
    if facts.sources:
        yield "Collecting the videos", f"{facts.sources}\n\n{facts.ethics}".strip()
    if counts := [
        f"{how} {writers[source]:,}." for source, how in _WRITERS.items() if writers[source]
    ]:
        parts = ["The published group captions, by origin.", *counts, facts.annotators, facts.pay]
        yield "Captioning", " ".join(filter(None, parts))
    if facts.filter:
        settings = ", ".join(f"{name} {value}" for name, value in sorted(facts.filter.items()))
        yield "Filtering", f"groupcap's entailment filter, with {settings}."
    tool = f"groupcap {facts.tool_version}".strip()
    clips = " The clips were cut, and stripped of their metadata." if contents.clips else ""
    yield "Packaging", f"The files were written by {tool}.{clips}"


def unstated_note(facts: Mapping[str, Any]) -> str:
    """What a manifest's facts lack for Croissant and for NeurIPS. Blank if nothing."""
    labels = {one.name: one.label.lower() for one in options_of(CardFields)}
    wanted = [*_REQUIRED_BY_CROISSANT, *_ASKED_BY_NEURIPS.values()]
    if not (missing := [labels[name] for name in wanted if not facts.get(name)]):
        return ""
    return f"Croissant or NeurIPS asks for these, which the data card lacks: {', '.join(missing)}."
