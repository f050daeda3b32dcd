"""Judges that look: whether a caption is true of a video, from its frames alone."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from curation.core.chat.asking import Chat
from curation.core.chat.messages import ClipFile, Frames, Message, Reply, Request
from curation.core.chat.wording import without_reasoning
from curation.core.encoders import VideoEncoder
from curation.core.grouping.vectors import mean_vector
from curation.core.languages import other_script
from curation.core.scoring.fit.threshold import DEFAULT_MIN_FIT
from curation.core.scoring.registry import rounded
from curation.core.scoring.rescoring import state_reason
from curation.core.scoring.text import clean_caption, has_words
from groupcap_common.errors import InputError
from groupcap_common.progress import Progress, silent

_RIVALS = Path(__file__).parent / "data" / "everyday_captions.txt"
# A caption must beat the third best of them, since one or two may be true of the clip as well.
_RIVAL_RANK = 3
# CLIP's family is trained with this factor on its cosines.
_SCALE = 100
# A clip is in several groups, so its vector is kept for the next call.
_MAX_REMEMBERED = 50_000
_QUESTION = "These are frames of one video. Is this sentence true of it?\n{}\nAnswer yes or no."

# A caption, and a video's id.
Pair = tuple[str, str]


class FrameJudge(Protocol):
    signature: str

    def fit(self, pairs: Sequence[Pair], progress: Progress = silent) -> list[float | None]:
        """From 0 to 1, and not calibrated. None where it cannot tell."""


class TextTowerJudge:
    """The encoder's odds on the caption, against everyday captions that nearly fit the clip.

    `stored` yields the features that this encoder has made of some of the videos that it is given.
    """

    def __init__(
        self,
        encoder: VideoEncoder,
        clips: Mapping[str, ClipFile],
        stored: Callable[[Sequence[str]], Iterable[tuple[str, np.ndarray]]] | None = None,
    ) -> None:
        self._encoder, self._clips, self._stored = encoder, clips, stored
        self._seen: dict[str, np.ndarray | None] = {}
        self.signature = f"text-tower:1|{encoder.signature}"

    @cached_property
    def _rivals(self) -> np.ndarray:
        return self._encoder.encode_text(_RIVALS.read_text(encoding="utf-8").splitlines())

    def fit(self, pairs: Sequence[Pair], progress: Progress = silent) -> list[float | None]:
        texts = list(dict.fromkeys(caption for caption, _ in pairs))
        if any(map(other_script, texts)) and not self._encoder.reads_other_scripts():
            texts = [text for text in texts if not other_script(text)]
        said = dict(zip(texts, self._encoder.encode_text(texts), strict=True))
        self._look(list(dict.fromkeys(video for text, video in pairs if text in said)), progress)
        return [
            self._odds(said[text], self._seen[video]) if text in said else None
            for text, video in pairs
        ]

    def _look(self, videos: Sequence[str], progress: Progress) -> None:
        if len(self._seen) > _MAX_REMEMBERED:
            self._seen.clear()
        if self._stored:
            for video, frames in self._stored([one for one in videos if one not in self._seen]):
                self._seen[video] = mean_vector(frames)
        unseen = [video for video in videos if video not in self._seen]
        for done, video in enumerate(unseen):
            progress("Looking at clips", done, len(unseen))
            self._seen[video] = self._vector(self._clips[video])

    def _vector(self, clip: ClipFile) -> np.ndarray | None:
        try:
            with clip.open() as path:
                frames = self._encoder.read_clip(path, clip.start, clip.end)
        except InputError:
            return None
        return mean_vector(self._encoder.encode([frames])[0])

    def _odds(self, caption: np.ndarray, clip: np.ndarray | None) -> float | None:
        if clip is None:
            return None
        lead = caption @ clip - np.sort(self._rivals @ clip)[-_RIVAL_RANK]
        return float(1 / (1 + np.exp(-_SCALE * float(lead))))


class ChatJudge:
    """A vision-language model's odds on "yes". Where its endpoint gives no odds, 1 or 0."""

    def __init__(self, chat: Chat, clips: Mapping[str, ClipFile], frames: int) -> None:
        self._chat, self._clips, self._frames = chat, clips, frames
        self.signature = f"yes-no:1|model:{chat.public_signature}|frames:{frames}"

    def fit(self, pairs: Sequence[Pair], progress: Progress = silent) -> list[float | None]:
        answers = self._chat.ask([self._request(*pair) for pair in pairs], read=_verdict)
        return [_odds_on_yes(one.text, one.reply) if one.text else None for one in answers]

    def _request(self, caption: str, video: str) -> Request:
        question = _QUESTION.format(json.dumps(caption, ensure_ascii=False))
        parts: list[str | Frames] = [Frames(self._clips[video], self._frames), question]
        return Request(video, [Message("user", parts)], [video], with_odds=True)


def _yes_or_no(text: str) -> str:
    word = "".join(filter(str.isalpha, "".join(text.split()[:1]))).lower()
    return word if word in ("yes", "no") else ""


def _verdict(reply: Reply) -> str:
    return _yes_or_no(without_reasoning(reply.text))


def _odds_on_yes(verdict: str, reply: Reply) -> float:
    yes, no = (
        sum(odds for token, odds in reply.odds.items() if _yes_or_no(token) == word)
        for word in ("yes", "no")
    )
    # The odds are of the first token, which says nothing where the reply opens with reasoning.
    return yes / (yes + no) if yes + no and _yes_or_no(reply.text) else float(verdict == "yes")


def fill_fits(
    holders: Sequence[tuple[str, str, dict[str, Any]]], judge: FrameJudge, progress: Progress
) -> int:
    """Put a fit from frames into each video's object, given with its caption and its id.

    Returns how many got one.
    """
    asked = [one for one in holders if has_words(one[0])]
    fits = judge.fit([(clean_caption(caption), video) for caption, video, _ in asked], progress)
    for (_, _, holder), fit in zip(asked, fits, strict=True):
        if fit is not None:
            holder |= {"fit": rounded(fit), "fits": fit >= DEFAULT_MIN_FIT, "fit_from": "frames"}
            state_reason(holder, "fit", None)
    return len(fits) - fits.count(None)
