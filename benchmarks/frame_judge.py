"""A judge that looks, beside the judge that reads people's captions, on the real clips.

python -m benchmarks.frame_judge DATA [MODEL [CLIPS]]

Of each clip with several captions, the first is held out. It is right for its own clip, and counts
as wrong for the clip seven places on. MODEL is an encoder or a chat model, which sees one frame.

The clips of UCF101 have no captions, but a class. Its sentence is right for them. The wrong one is
that of the most alike clip of another class, as a group's misfit would be, or another instrument.
"""

import json
import sys
from pathlib import Path

import numpy as np

from curation.core.chat.asking import Chat
from curation.core.chat.clip_files import clips_in_folder
from curation.core.encoders import DEFAULT_VIDEO_ENCODER, load_video_encoder
from curation.core.grouping.vectors import mean_vector
from curation.core.scoring.entailment import NliModel
from curation.core.scoring.fit.judge import FitJudge
from curation.core.scoring.fit.threshold import DEFAULT_MIN_FIT
from curation.core.scoring.frame_judges import ChatJudge, FrameJudge, Pair, TextTowerJudge

_PREMISES = 5
_SPORT, _MUSIC = "a person is doing a sport", "a person is playing an instrument"
_CHORE = "a person is doing housework"
# For each class, a sentence and a more abstract one. They are model-written.
_CLASSES = {
    "Basketball": ("a person is playing basketball", _SPORT),
    "Biking": ("a person is riding a bicycle", _SPORT),
    "Rowing": ("people are rowing a boat", _SPORT),
    "TennisSwing": ("a person is playing tennis", _SPORT),
    "PlayingFlute": ("a person is playing the flute", _MUSIC),
    "PlayingPiano": ("a person is playing the piano", _MUSIC),
    "PlayingViolin": ("a person is playing the violin", _MUSIC),
    "CuttingInKitchen": ("a person is cutting food", _CHORE),
    "MoppingFloor": ("a person is mopping the floor", _CHORE),
    "Typing": ("a person is typing on a keyboard", "a person is using a device"),
}


def main(data: Path, model: str = DEFAULT_VIDEO_ENCODER, limit: str = "99") -> None:
    rows = map(json.loads, (data / "clips/captions.jsonl").read_text().splitlines())
    own = {row["video_id"]: row["captions"] for row in rows if len(row["captions"]) > _PREMISES}
    videos, clips = list(own), clips_in_folder(data / "clips")
    judged = list(zip(videos, videos[7:] + videos[:7], strict=True))[: int(limit)]
    pairs = [(own[source][0], video) for video, other in judged for source in (video, other)]
    is_right = np.tile([True, False], len(judged))

    encoder = load_video_encoder(DEFAULT_VIDEO_ENCODER if ":" in model else model)
    features = {}
    for video in (video for video in clips if video.startswith("v_")):
        with clips[video].open() as path:
            features[video] = encoder.encode([encoder.read_clip(path)])[0]
    judge: FrameJudge
    if ":" in model:
        judge = ChatJudge(Chat(model, note=print), clips, frames=1)
    else:
        judge = TextTowerJudge(encoder, clips, lambda videos: features.items())
    premises = [(caption, own[video][1 : 1 + _PREMISES]) for caption, video in pairs]
    keeps = []
    for name, fit in (
        ("Frames", lambda: judge.fit(pairs)),
        ("Captions", lambda: FitJudge(NliModel()).fit(premises)),
    ):
        fits = np.array(fit(), dtype=float)
        keeps.append(fits >= DEFAULT_MIN_FIT)
        report(name, fits[is_right], fits[~is_right])
    print(f"The verdicts agree on {(keeps[0] == keeps[1]).sum()} of {len(pairs)} pairs.")
    for name, sides in look_alikes(features).items():
        report(name, *(np.array(judge.fit(side), dtype=float) for side in sides))


def look_alikes(features: dict[str, np.ndarray]) -> dict[str, tuple[list[Pair], list[Pair]]]:
    """For each case, its right pairs and its wrong ones."""
    said = {video: _CLASSES[video.split("_")[1]] for video in features}
    means = {video: mean_vector(frames) for video, frames in features.items()}

    def of_nearest(level: int) -> tuple[list[Pair], list[Pair]]:
        wrong = []
        for video, own in said.items():
            others = [other for other in said if said[other][level] != own[level]]
            nearest = others[int(np.argmax([means[other] @ means[video] for other in others]))]
            wrong.append((said[nearest][level], video))
        return [(own[level], video) for video, own in said.items()], wrong

    played = {video: own[0] for video, own in said.items() if own[1] == _MUSIC}
    instruments = sorted(set(played.values()))
    return {
        "The nearest other class": of_nearest(0),
        "The same, with abstract sentences": of_nearest(1),
        "Another instrument": (
            [(text, video) for video, text in played.items()],
            [(text, video) for video, own in played.items() for text in instruments if text != own],
        ),
    }


def report(name: str, right: np.ndarray, wrong: np.ndarray) -> None:
    auc = np.mean((right[:, None] > wrong) + (right[:, None] == wrong) / 2)
    kept = [f"{(fits >= DEFAULT_MIN_FIT).sum()} of {len(fits)}" for fits in (right, wrong)]
    unknown = np.isnan([*right, *wrong]).sum()
    print(f"{name}: AUC {auc:.2f}; keeps {kept[0]} right and {kept[1]} wrong; {unknown} unknown")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
