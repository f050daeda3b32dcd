"""The groups of train that are nearest to a group, as examples for it."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from curation.core.encoders import load_text_encoder, load_video_encoder
from curation.core.formats.clip_features import clips_of_groups
from curation.core.formats.groups import Group
from groupcap_common.errors import InputError
from groupcap_common.progress import Progress
from groupcap_common.vectors import unit
from modeling.core.data.corpus import Corpus
from modeling.core.prompting.prompts import Prompter


def nearest_shots(
    groups: Sequence[Group],
    corpus: Corpus,
    prompter: Prompter,
    may_send: Callable[[Sequence[str]], bool],
    progress: Progress,
) -> list[list[Group]]:
    """For each group, nearest first. None shares a video with it, or a source video.

    Nearness goes by what the model is shown, so that no example brings it other knowledge.
    """
    count = prompter.settings.shots
    if not count:
        return [[] for _ in groups]
    bank = corpus.captioned("train")
    if prompter.settings.shows_captions:
        vectors = _by_captions([*groups, *bank], prompter, progress)
    else:
        bank = [shot for shot in bank if prompter.shown(shot.video_ids)]
        if not bank:
            raise InputError(
                "Shots from frames need the clips of train's groups, and none has any."
            )
        vectors = _by_frames([*groups, *bank], corpus, prompter, progress)
    footage = [_footage(shot) for shot in bank]
    chosen: list[list[Group]] = []
    for group, vector in zip(groups, vectors, strict=False):
        own, shots = _footage(group), []
        for row in np.argsort(-(vectors[len(groups) :] @ vector), kind="stable"):
            shot = bank[row]
            if own.isdisjoint(footage[row]) and may_send([*shot.video_ids, *shot.reference_ids]):
                shots.append(shot)
            if len(shots) == count:
                break
        chosen.append(shots)
    return chosen


def _footage(group: Group) -> set[str]:
    sources = (clip.source_video_id for clip in clips_of_groups([group]))
    return {*group.video_ids, *group.reference_ids, *filter(None, sources)}


def _by_captions(groups: Sequence[Group], prompter: Prompter, progress: Progress) -> np.ndarray:
    """A group of train whose videos have no captions stands where its own caption does."""
    texts = [
        [text for video in prompter.shown(group.video_ids) for text in prompter.captions_of(video)]
        or group.captions[:1]
        for group in groups
    ]
    distinct = list(dict.fromkeys(text for own in texts for text in own))
    encoder = load_text_encoder(prompter.settings.encoder, progress=progress)
    rows = dict(zip(distinct, encoder.encode(distinct, progress), strict=True))
    return _means(texts, rows, encoder.width)


def _by_frames(
    groups: Sequence[Group], corpus: Corpus, prompter: Prompter, progress: Progress
) -> np.ndarray:
    shown = [prompter.shown(group.video_ids) for group in groups]
    videos = list(dict.fromkeys(video for own in shown for video in own))
    if corpus.features_kind != "text" and all(video in corpus.features for video in videos):
        rows = {video: np.atleast_2d(corpus.features[video]).mean(axis=0) for video in videos}
    else:
        encoder, rows = load_video_encoder(progress=progress), {}
        for done, video in enumerate(videos):
            progress("Encoding clips, to choose the shots", done, len(videos))
            clip = prompter.clips[video]
            with clip.open() as path:
                frames = encoder.read_clip(path, clip.start, clip.end)
            rows[video] = encoder.encode([frames])[0].mean(axis=0)
    return _means(shown, rows, len(rows[videos[0]]))


def _means(
    members: Sequence[Sequence[str]], rows: Mapping[str, np.ndarray], width: int
) -> np.ndarray:
    return unit(np.stack([sum((unit(rows[m]) for m in own), np.zeros(width)) for own in members]))
