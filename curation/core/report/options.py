"""The options of a report."""

from dataclasses import dataclass

from groupcap_common.errors import InputError
from groupcap_common.options import check_options, option

MAX_SAMPLES = 24


@dataclass(frozen=True)
class ReportOptions:
    samples: int = option(4, "Sample groups", "They are drawn at random.", maximum=MAX_SAMPLES)
    seed: int = option(0, "Seed", "Another seed draws other groups.")
    groups: str = option(
        "",
        "Groups to show instead",
        "Their ids, with commas between. val:12 is the group on line 12 of val.",
        max_length=2000,
    )
    frames: int = option(4, "Frames per video", minimum=1, maximum=8)
    top_words: int = option(15, "Commonest words to list", minimum=1, maximum=40)

    def __post_init__(self) -> None:
        check_options(self, InputError)
        if len(self.chosen_groups) > MAX_SAMPLES:
            raise InputError(f"A report shows at most {MAX_SAMPLES} groups.")

    @property
    def chosen_groups(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(str.strip, self.groups.split(",")))))
