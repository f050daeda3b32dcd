from curation.models.captions import Caption, CaptionRevision, Entailment, Score
from curation.models.clusters import Cluster, ClusterMember, ClusterTree
from curation.models.collections import Collection, Invitation, Membership
from curation.models.damage import CLIP_FILES, DamagedFile, damaged_clips
from curation.models.discarded import DiscardedFile
from curation.models.features import FeatureEntry, FeatureSet, FeatureShard
from curation.models.groups import Group, Grouping, Member
from curation.models.imports import Import, ImportChange
from curation.models.releases import Release, ReleaseReport
from curation.models.replies import ChatReply
from curation.models.review import Decision, Report
from curation.models.verification import Pair, Study, StudyItem, Vote, VoteImport
from curation.models.videos import (
    Clip,
    MediaFile,
    ReplacedFile,
    Source,
    Split,
    Video,
    VideoCaption,
    VideoWords,
)

__all__ = [
    "CLIP_FILES",
    "Caption",
    "CaptionRevision",
    "ChatReply",
    "Clip",
    "Cluster",
    "ClusterMember",
    "ClusterTree",
    "Collection",
    "DamagedFile",
    "Decision",
    "DiscardedFile",
    "Entailment",
    "FeatureEntry",
    "FeatureSet",
    "FeatureShard",
    "Group",
    "Grouping",
    "Import",
    "ImportChange",
    "Invitation",
    "MediaFile",
    "Member",
    "Membership",
    "Pair",
    "Release",
    "ReleaseReport",
    "ReplacedFile",
    "Report",
    "Score",
    "Source",
    "Split",
    "Study",
    "StudyItem",
    "Video",
    "VideoCaption",
    "VideoWords",
    "Vote",
    "VoteImport",
    "damaged_clips",
]
