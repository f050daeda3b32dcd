"""The options of publishing a release."""

from dataclasses import dataclass

from groupcap_common.options import option


@dataclass(frozen=True)
class PublishOptions:
    public: bool = option(
        False,
        "Let anybody read it",
        "This makes the repository public, with its history, or publishes to one that is.",
    )
    renamed: bool = option(
        False, "The data set was renamed", "The repository holds it under an earlier name."
    )
