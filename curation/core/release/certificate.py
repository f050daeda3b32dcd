"""A release's certificate: what people found of a random sample of its pairs.

A release never changes, so the certificate goes on a copy. Only the files that describe it differ.
"""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, replace
from typing import Any

from curation.core.release.card import citation_block
from curation.core.release.citation import citation
from curation.core.release.folder import ReleaseFolder
from curation.core.release.manifest import CARD, CROISSANT, MANIFEST, ReleaseFacts, json_bytes
from curation.core.verification.sampling import ALL_SPLITS
from curation.core.verification.share import MAX_ERROR_RATE, Finding
from groupcap_common.wording import counted

_CITED = ("name", "version", "created", "authors", "homepage", "citation")
_HEADING = "## Verified by people"
# The card escapes `#` in what it quotes, so no text of a user's is taken for a heading.
_PLACE = re.compile(rf"(?ms)(^{_HEADING}$.*?)?^(?=## Sources$)")
_VERSION = re.compile(r"(?m)^Version \d+(, made on [^,]*)?(?=, written by groupcap)")


@dataclass(frozen=True)
class Certificate(Finding):
    study: int
    sampled_version: int
    split: str
    seed: int
    votes_per_pair: int
    voters: int
    imported_votes: int
    # How many pairs the sample was drawn from. None where that would tell of withheld captions.
    population: int | None
    # The share of all pairs that could not be drawn, since their video had no clip.
    unplayable_share: float
    # How many other samples of the same lines have votes.
    other_samples: int


def certified_files(
    release: ReleaseFolder, certificate: Certificate, version: int, created: str
) -> dict[str, bytes]:
    """The files in which the certified copy differs from the release."""
    assert release.manifest is not None
    card = (release.path / CARD).read_bytes().decode()
    card = _VERSION.sub(f"Version {version}, made on {created}", card)
    card = _PLACE.sub(lambda _: _section(certificate), card, count=1)
    croissant = json.loads((release.path / CROISSANT).read_bytes())
    # A citation that was made from the authors names the version and its year.
    stated = release.manifest["facts"]
    before = ReleaseFacts(**{name: stated[name] for name in _CITED if name in stated})
    after = replace(before, version=version, created=created)
    if citation(after) != citation(before):
        printed = replace(before, citation=croissant["citeAs"])
        card = card.replace(citation_block(printed), citation_block(after))
        croissant["citeAs"] = citation(after)
    croissant |= {"version": f"{version}.0.0", "datePublished": created}
    files = {CARD: card.encode(), CROISSANT: json_bytes(croissant)}
    sums = {
        name: {"sha256": hashlib.sha256(content).hexdigest(), "bytes": len(content)}
        for name, content in files.items()
    }
    changed: dict[str, Any] = {"version": version, "created": created}
    facts = release.manifest["facts"] | changed | {"certificate": asdict(certificate)}
    manifest = release.manifest | {"facts": facts, "files": release.manifest["files"] | sums}
    return files | {MANIFEST: json_bytes(manifest)}


def _section(found: Certificate) -> str:
    splits = "all splits" if found.split == ALL_SPLITS else f"the {found.split} split only"
    among = "" if found.population is None else f" of {found.population:,}"
    undefined = "undefined, since no two votes differ or no pair has two"
    rows = {
        "Pairs drawn at random": f"{found.pairs:,}{among}, from {splits}, with seed {found.seed}",
        "Found true": f"{found.true:,}",
        "Found false": f"{found.false:,}",
        "Undecided, by a tie or by cannot tell": f"{found.undecided:,}",
        "Undecided, for lack of votes": f"{found.waiting:,}",
        "Votes a pair": f"{found.votes_per_pair} asked for, {found.votes / found.pairs:.2f} given",
        "Voters": f"{found.voters:,}",
        "Krippendorff's alpha (nominal)": undefined
        if found.alpha is None
        else f"{found.alpha:.2f}",
    }
    blocks = [
        _HEADING,
        f"**People found {found} of the pairs true.** A pair is a caption and one of the videos "
        "that it describes.",
        "\n".join(
            ["| Sample | Value |", "|---|---|", *(f"| {k} | {v} |" for k, v in rows.items())]
        ),
        "A pair is found true if more than half of its votes are yes. An undecided pair counts as "
        "false in the share and at the interval's low end, and as true at its high end. The "
        "interval allows for sampling, and for votes that are wrong independently of each other, "
        f"at most {MAX_ERROR_RATE:.0%} of the time. It does not allow for mistakes that people "
        "share.",
        f"The sample was drawn from version {found.sampled_version}. This version's lines are the "
        "same, byte for byte, so those that were found false are still in it.",
        *_caveats(found),
    ]
    return "".join(f"{block}\n\n" for block in blocks)


def _caveats(found: Certificate) -> list[str]:
    caveats = {
        f"**{found.unplayable_share:.1%} of the pairs could not be drawn**, since their video had "
        "no clip that played. The figures say nothing of those.": found.unplayable_share,
        f"Of the {counted(found.votes, 'vote')}, {found.imported_votes:,} were gathered elsewhere "
        "and imported, without groupcap's decoys and checks.": found.imported_votes,
        "Other samples of the same lines have votes too, and are not counted here: "
        f"{found.other_samples:,}.": found.other_samples,
    }
    return [sentence for sentence, applies in caveats.items() if applies]
