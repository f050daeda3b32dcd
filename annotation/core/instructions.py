"""The task as workers read it: the aim, the three rules and a worked example."""

from dataclasses import dataclass
from typing import Any

__all__ = ["DEFAULT_INSTRUCTIONS", "ExampleCaption", "InstructionText"]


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

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "InstructionText":
        return cls(
            aim=content["aim"],
            rules=tuple(content["rules"]),
            advice=content["advice"],
            example_videos=tuple(content["example_videos"]),
            example_captions=tuple(ExampleCaption(**one) for one in content["example_captions"]),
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
