"""Caption a group from its videos' own captions and a bank of captioned groups."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice

from curation.core.encoders import SentenceVectors, load_text_encoder
from curation.core.formats.groups import Group
from curation.core.scoring.text import clean_caption, has_words
from groupcap_common.errors import InputError
from groupcap_common.progress import Progress, silent
from modeling.core.consensus.bank import Bank
from modeling.core.consensus.descriptions import gist
from modeling.core.consensus.links import linked_videos
from modeling.core.consensus.plain import PlainMethod
from modeling.core.consensus.settings import VARIANTS, ConsensusSettings
from modeling.core.consensus.vectors import Query, Video
from modeling.core.consensus.weighted import WeightedMethod

VideoCaptions = Mapping[str, Sequence[str]]

# Of a bank group. Reading them all would take far longer than the captioning.
_BANK_VIDEOS = 2


class ConsensusCaptioner:
    """Needs no training. The weighted method also works with an empty bank.

    It uses `bank_video_captions` where they are given, but the bank's videos need none. An
    `encoder` that is already loaded stands in for the one that the settings name.
    """

    def __init__(
        self,
        bank: Sequence[Group],
        settings: ConsensusSettings = VARIANTS["weighted"],
        *,
        bank_video_captions: VideoCaptions | None = None,
        encoder: SentenceVectors | None = None,
        progress: Progress = silent,
    ) -> None:
        self.settings = settings
        entries = [
            (clean_caption(t), group) for group in bank for t in group.captions if has_words(t)
        ]
        captions = [caption for caption, _ in entries]
        if not captions and settings.method == "plain":
            raise InputError(
                "Plain consensus answers from captioned groups. Give some with --train."
            )
        encoder = encoder or load_text_encoder(settings.encoder, progress)
        self.method: PlainMethod | WeightedMethod
        if settings.method == "plain":
            self.method = PlainMethod(captions, settings.neighbours, encoder, progress)
        else:
            known = bank_video_captions or {}
            own = {
                video: (gist(text),)
                for _, group in entries
                for video in group.video_ids[:_BANK_VIDEOS]
                for text in islice(filter(has_words, known.get(video, ())), 1)
            }
            members = [group.video_ids for _, group in entries]
            self.method = WeightedMethod(
                Bank(captions, members, own, encoder, progress), settings.neighbours, encoder
            )

    def caption(
        self, groups: Sequence[Group], video_captions: VideoCaptions, progress: Progress = silent
    ) -> list[str]:
        """Write one caption per group: an empty one where none of its videos has a caption.

        The groups' own captions are never read.
        """
        queries = read_groups(groups, video_captions, self.settings)
        distinct = [query for query in dict.fromkeys(queries) if query.videos]
        written = dict(zip(distinct, self.method.caption(distinct, progress), strict=True))
        return [written.get(query, "") for query in queries]


def read_groups(
    groups: Sequence[Group], captions: VideoCaptions, settings: ConsensusSettings
) -> list[Query]:
    @cache
    def read(video: str) -> Video:
        texts = islice(filter(has_words, captions.get(video, ())), settings.max_captions)
        return tuple(map(clean_caption, texts))

    members = [
        list(islice(filter(read, dict.fromkeys(group.video_ids)), settings.max_videos))
        for group in groups
    ]
    return [
        Query(tuple(map(read, own)), tuple(map(read, around)), tuple(around.values()))
        for own, around in zip(members, linked_videos(members, settings.linked_videos), strict=True)
    ]
