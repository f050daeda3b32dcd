"""The options of exporting a collection as a release."""

from collections.abc import Sequence
from dataclasses import dataclass

from groupcap_common.options import option


@dataclass(frozen=True)
class ReleaseOptions:
    accepted_only: bool = option(
        False, "Accepted captions only", "Leave out what no reviewer has accepted."
    )
    unfiltered: bool = option(
        False,
        "Ignore the filter",
        "Keep what the filter would drop. Reviewers' decisions still hold.",
    )
    withhold_test: bool = option(
        False,
        "Withhold the test captions",
        "For a blind test, in this release and later ones. Runs are still scored against them "
        "here. Viewers can no longer read them; reviewers and owners can.",
    )
    publish_test: bool = option(
        False,
        "Publish the withheld test captions",
        "This ends the blind test. Until then they stay out of releases, and viewers cannot read "
        "them; reviewers and owners can.",
    )
    keep_keys: Sequence[str] = option(
        (),
        "Imported keys to publish",
        "The format does not define these. Check that they name no person.",
        flag="--keep-key",
    )
    videos: bool = option(
        False,
        "Include the clips",
        "Cut and playable, without location or device metadata. The data card must name their "
        "licence, and state that it lets you pass them on.",
    )
    features: bool = option(False, "Include the newest feature set")
    feature_set: str = option(
        "", "Features", "The set to include. Models that read features need them to train."
    )

    def withholds(self, collection_withholds: bool) -> bool:
        return self.withhold_test or (collection_withholds and not self.publish_test)
