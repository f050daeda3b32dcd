"""One caption a video, written by a captioning model that has never seen the video.

VATEX's frames are not at hand. The single-video Transformer therefore reads the mean vector of four
of a video's captions, with noise. It trains on the VATEX videos that are in no group.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from curation.core.encoders import SentenceVectors
from curation.core.formats.groups import Group
from devkit.noisy_captions import Captions
from modeling.core.config import make_config
from modeling.core.data.corpus import Corpus
from modeling.core.runs import load_run
from modeling.core.training import train_on

READ_CAPTIONS = 4
TRAINING_NOISE = 0.5
STOPPING_VIDEOS = 50
CONFIG = make_config("single-video", epochs=8, batch_size=64, learning_rate=0.002)


class MachineCaptioner:
    def __init__(self, captions: Captions, unseen: set[str], encoder: SentenceVectors, run: Path):
        vectors = encoder.encode([t for own in captions.values() for t in own[:READ_CAPTIONS]])
        means = vectors.reshape(len(captions), READ_CAPTIONS, -1).mean(axis=1)
        self._means = dict(zip(captions, means, strict=True))
        training = sorted(captions.keys() - unseen)
        self._spread = np.array([self._means[video] for video in training])
        self._spread -= self._spread.mean(axis=0)

        random = np.random.default_rng(0)
        splits, texts, features = {}, {}, {}
        for place, video in enumerate(training):
            for number, text in enumerate(captions[video]):
                key = f"{video}-{number}"
                splits[key] = "val" if place < STOPPING_VIDEOS else "train"
                texts[key] = [text]
                features[key] = (self._means[video] + TRAINING_NOISE * self._noise(random))[None]
        train_on(Corpus({}, splits, texts, features), CONFIG, run)
        self._run = load_run(run)

    def describe(self, groups: Sequence[Group], noise: float, seed: int) -> Captions:
        """`noise` is relative to the spread between videos.

        Half of its variance is shared within groups, as videos that look alike are misread alike.
        """
        random = np.random.default_rng(seed)
        shared: dict[str, list[np.ndarray]] = {}
        for group in groups:
            drawn = self._noise(random)
            for video in dict.fromkeys(group.video_ids):
                shared.setdefault(video, []).append(drawn)
        features = {}
        for video, drawn in shared.items():
            error = (self._noise(random) + sum(drawn) / len(drawn) ** 0.5) / 2**0.5
            features[video] = (self._means[video] + noise * error)[None].astype(np.float32)
        alone = [Group(video, [video], [], [], []) for video in features]
        written = self._run.caption(alone, features=features)
        return {video: [one.caption] for video, one in zip(features, written, strict=True)}

    def _noise(self, random: np.random.Generator) -> np.ndarray:
        """Gaussian, with the videos' own covariance, so that it points to other activities."""
        count = len(self._spread)
        return random.standard_normal(count, np.float32) @ self._spread / count**0.5
