"""The task as workers read it: the aim, the three rules and a worked example."""

from dataclasses import dataclass
from typing import Any

from annotation.core.signals import DISCLOSURE

__all__ = [
    "DEFAULT_CONSENT",
    "DEFAULT_INSTRUCTIONS",
    "VIDEO_INSTRUCTIONS",
    "ExampleCaption",
    "InstructionText",
]

DEFAULT_CONSENT = (
    "You will watch short videos and describe them, for research. Taking part is your choice, and "
    "you may stop at any time. You give the researchers a permanent, worldwide, royalty-free right "
    "to use, change and publish what you write, also in a public data set and for training "
    "models. Nothing that identifies you is published, so keep personal details out of your "
    "answers."
)


@dataclass(frozen=True)
class ExampleCaption:
    text: str
    good: bool
    why: str


@dataclass(frozen=True)
class InstructionText:
    aim: str
    rules: tuple[str, ...]
    advice: str
    # What each video of the worked example shows.
    example_videos: tuple[str, ...]
    example_captions: tuple[ExampleCaption, ...]
    # The researcher's own terms. Workers are shown `consent`, which adds what the page records.
    terms: str = DEFAULT_CONSENT

    @property
    def consent(self) -> str:
        """Paragraphs. The disclosure cannot be edited away, since the page records regardless."""
        return f"{self.terms}\n\n{DISCLOSURE}"

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "InstructionText":
        return cls(
            aim=content["aim"],
            rules=tuple(content["rules"]),
            advice=content["advice"],
            example_videos=tuple(content["example_videos"]),
            example_captions=tuple(ExampleCaption(**one) for one in content["example_captions"]),
            terms=content.get("terms", DEFAULT_CONSENT),
        )

    def as_text(self) -> str:
        """For a data card. The example is left out."""
        rules = " ".join(f"({number}) {rule}" for number, rule in enumerate(self.rules, 1))
        return f"{self.aim} {rules} {self.advice}"


DEFAULT_INSTRUCTIONS = InstructionText(
    aim="Watch all the videos, then write one sentence that says as much as you can "
    "of what they all share.",
    rules=(
        "Say only what the videos show.",
        "Do not list what happens in each video.",
        "Do not add up people or things across videos.",
    ),
    advice="A sentence that would fit almost any video is wrong too, so be as specific as the "
    "videos allow.",
    example_videos=(
        "A woman slices a carrot in a kitchen.",
        "A man chops an onion in a kitchen.",
        "A boy cuts a cucumber in a kitchen.",
    ),
    example_captions=(
        ExampleCaption(
            "A person is cutting a vegetable in a kitchen.",
            True,
            "True of each video, and leaves out nothing that they share.",
        ),
        ExampleCaption(
            "A chef is making a salad for guests.",
            False,
            "No video shows a chef, a salad or guests (rule 1).",
        ),
        ExampleCaption(
            "A woman slices a carrot, a man chops an onion and a boy cuts a cucumber.",
            False,
            "It lists the videos one by one (rule 2).",
        ),
        ExampleCaption(
            "Three people are cutting vegetables.",
            False,
            "Each video shows one person, not three (rule 3).",
        ),
        ExampleCaption("A person is doing something.", False, "It would fit almost any video."),
    ),
)

VIDEO_INSTRUCTIONS = InstructionText(
    aim="Watch the video, then write one sentence that says who or what is in it and what happens.",
    rules=(
        "Say only what the video shows.",
        "Name the main people or things, what they do, and where.",
        'Leave out opinions, names and phrases such as "the video shows".',
    ),
    advice="Someone who reads your sentence should be able to pick this video out of many.",
    example_videos=("A woman slices a carrot in a kitchen.",),
    example_captions=(
        ExampleCaption(
            "A woman is slicing a carrot on a board in a kitchen.",
            True,
            "It says who, what and where.",
        ),
        ExampleCaption(
            "A mother is making dinner for her children.",
            False,
            "The video shows no children and no dinner (rule 1).",
        ),
        ExampleCaption("Someone is cooking.", False, "It would fit many videos (rule 2)."),
    ),
)
