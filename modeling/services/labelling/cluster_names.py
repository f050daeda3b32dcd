"""Name a collection's clusters, doing first whatever that needs."""

import random
from dataclasses import asdict

from django.utils import timezone

from accounts.models import User
from curation.models import Cluster, ClusterTree, Collection, FeatureSet, VideoCaption
from curation.services.clusters import trees
from curation.services.features.encoding import ensure_features
from curation.services.features.feature_sets import find_feature_set
from curation.services.features.model_names import allowed_model, model_folders
from curation.services.scoring.premises import mark_of
from curation.services.scoring.scorer_runs import load_nli
from curation.services.videos.records import captions_of, listed_videos
from groupcap_common.batches import chunks
from groupcap_common.errors import UserError
from groupcap_common.progress import Progress, held_at, silent
from groupcap_common.wording import counted
from jobs.fence import writing
from jobs.models import Job
from jobs.services import enqueue
from modeling.core.naming import Name, Namer, name_tree, rows_to_read
from modeling.core.naming.options import LabelOptions
from modeling.core.naming.tree import samples_to_name
from modeling.services.labelling.candidates import check_sources, opened_naming
from modeling.services.labelling.chatting import Written, write_names
from modeling.services.labelling.describing import allowed_writers, describe_missing

# A library this small is captioned and checked whole.
_FEW_VIDEOS = 100
_VIDEOS_PER_CHECK = 32
_OUTSIDERS_SHOWN = 4


def queue_labelling(
    collection: Collection, options: LabelOptions, user: User, confirm_endpoint: str = ""
) -> Job:
    """Queue the job for a page or the API, and refuse at once what is sure to fail."""
    assert not isinstance(options.run, str)
    videos = listed_videos(collection).count()
    if videos < max(2, options.clusters or 0):
        raise UserError(f"{collection} has {counted(videos, 'video')}, too few for these clusters.")
    if options.feature_set:
        find_feature_set(collection, options.feature_set)
    check_sources(collection, options.release, options.run)
    models = allowed_writers(
        options, user, confirm_endpoint, "a request for each cluster and theme"
    )
    models["encoder"] = allowed_model(options.encoder)
    arguments, folders = asdict(options) | models, model_folders(*models.values())
    return enqueue("label", arguments, owner=user, scope=collection.scope, server_paths=folders)


def label_collection(
    collection: Collection, options: LabelOptions, progress: Progress = silent
) -> ClusterTree:
    """Make features, clusters, machine captions and names, reusing what is there already."""
    check_sources(collection, options.release, options.run)
    encoded = ensure_features(
        collection,
        feature_set=options.feature_set,
        encoder=options.encoder,
        from_text=options.from_text,
        progress=progress,
    )
    tree = trees.ensure_tree(encoded.feature_set, options.clusters, options.seed, progress)
    stored = trees.read_tree(tree)
    clustering = stored.clustering
    inside = [pk for cluster in clustering.clusters for pk in cluster.members]
    everyone = [*inside, *clustering.outliers]
    is_small = len(everyone) <= _FEW_VIDEOS
    wanted = everyone if is_small else rows_to_read(clustering, tree.seed, options.sample)
    described = describe_missing(collection, wanted, options, progress)

    captions = dict(captions_of(rows_to_read(clustering, tree.seed)))
    notes = [*encoded.problems, *described.problems, *described.notes, *_notes(tree, len(everyone))]
    signature = ""
    if captions:
        written = Written()
        if options.chat_model:
            samples = enumerate(samples_to_name(clustering, captions, tree.seed), 1)
            sides = {
                f"name {n}": (_mixed(own), others[:_OUTSIDERS_SHOWN])
                for n, (own, others) in samples
            }
            written = write_names(collection, options, sides, progress)
            notes += written.notes
        with opened_naming(
            collection,
            progress,
            release=options.release,
            run=options.run,
            method=options.method,
            seed=tree.seed,
        ) as naming:
            named = name_tree(
                naming.namer,
                clustering,
                captions,
                suggest=naming.suggest,
                written=written.texts,
                progress=progress,
            )
        rows = [*stored.clusters, *stored.themes]
        for done, (row, name) in enumerate(zip(rows, named.clusters + named.parents, strict=True)):
            within = held_at(progress, "Checking the names", done, len(rows))
            _save_name(row, name)
            if is_small:
                check_cluster(row, within)
        premises = VideoCaption.objects.filter(video__collection=collection)
        signature = naming.signature + mark_of(premises)
        signature += written.signature and f"|{written.signature}"
    if unnamed := tree.clusters.filter(kind=Cluster.Kind.CLUSTER, machine_name="").count():
        notes.append(
            f"No name was found for {counted(unnamed, 'cluster')}, whose videos have neither "
            "captions nor clips to describe. Import either, or describe them with a trained run."
        )
    with writing():
        tree.signature, tree.notes, tree.named_at = signature, notes, timezone.now()
        tree.save(update_fields=["signature", "notes", "named_at"])
    return tree


def _mixed(rows: list[int]) -> list[int]:
    """A chat model sees only the first few, and a theme's rows come cluster by cluster."""
    return random.Random(0).sample(rows, len(rows))


def _notes(tree: ClusterTree, clustered: int) -> list[str]:
    notes = []
    if tree.feature_set.kind == FeatureSet.Kind.TEXT:
        notes.append("These clusters were made from the videos' captions, not from their frames.")
    if absent := listed_videos(tree.collection).count() - clustered:
        notes.append(f"Left out {counted(absent, 'video')}: blank, reported or without features.")
    return notes


def _save_name(cluster: Cluster, name: Name) -> None:
    """Record the model's name. One that a person gave stays in force, with its checks."""
    with writing():
        now = trees.lock_cluster(cluster)
        if not now.given_name:
            now.members.update(fits=None)
        now.machine_name, now.origin = name.text, name.source
        now.neighbour_share = name.neighbour_share
        now.save()
        trees.record_fits(now, name.text, {pk: pk not in name.misfits for pk in name.checked})


def check_cluster(cluster: Cluster, progress: Progress = silent) -> None:
    """Test its name on every member that has captions. It stops if the name changes meanwhile."""
    cluster.refresh_from_db()
    members = cluster.members.filter(video__caption_count__gt=0)
    video_pks = list(members.values_list("video__pk", flat=True))
    if not cluster.name or not video_pks:
        return
    collection = cluster.tree.collection
    namer = Namer(load_nli(collection, progress), language=collection.language)
    for number, some in enumerate(chunks(video_pks, _VIDEOS_PER_CHECK)):
        within = held_at(progress, "Checking the name", number * _VIDEOS_PER_CHECK, len(video_pks))
        captions = captions_of(some)
        fits = namer.check(cluster.name, [captions[pk] for pk in some], within)
        if not trees.record_fits(cluster, cluster.name, dict(zip(some, fits, strict=True))):
            return


def queue_check(cluster: Cluster, user: User) -> Job:
    if not cluster.name:
        raise UserError("There is no name to check.")
    return enqueue(
        "cluster-check", {"cluster": cluster.pk}, owner=user, scope=cluster.tree.collection.scope
    )


def rename_and_check(cluster: Cluster, name: str, user: User) -> None:
    before = cluster.name
    trees.rename_cluster(cluster, name, user)
    if cluster.name not in ("", before):
        queue_check(cluster, user)
