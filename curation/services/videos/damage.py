"""The record of damaged clips and shards, which pages list and imports and encodes repair."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from curation.core.checksums import Fault
from curation.models import Collection, DamagedFile, Member, Video
from curation.services.groups.derived import refresh_availability
from curation.storage import fault_of
from groupcap_common.batches import chunks
from groupcap_common.progress import Progress, silent
from jobs.fence import writing


def recorded_faults() -> dict[str, Fault]:
    return {name: Fault(fault) for name, fault in DamagedFile.objects.values_list("name", "fault")}


def check_files(names: Iterable[str], progress: Progress = silent) -> dict[str, Fault]:
    """Read these stored files in full, record what was found, and return the damaged ones."""
    distinct = sorted(set(names))
    found = {}
    for done, name in enumerate(distinct):
        progress("Checking stored files", done, len(distinct))
        found[name] = fault_of(name)
    record_faults(found)
    return {name: fault for name, fault in found.items() if fault}


def record_faults(found: Mapping[str, Fault | None]) -> None:
    """None stands for a sound file. Workers are not shown a group while one of its clips is not."""
    for some in chunks(found):
        rows = DamagedFile.objects.filter(name__in=some)
        before = dict(rows.values_list("name", "fault"))
        changed = {name: found[name] for name in some if found[name] != before.get(name)}
        if not changed:
            continue
        with writing():
            DamagedFile.objects.filter(name__in=changed).delete()
            DamagedFile.objects.bulk_create(
                [DamagedFile(name=name, fault=fault) for name, fault in changed.items() if fault],
                ignore_conflicts=True,
            )
            refresh_groups_that_play(list(changed))


def refresh_groups_that_play(names: list[str]) -> None:
    members = Member.objects.filter(video__in=Video.objects.filter(clip__playable_file__in=names))
    groups = defaultdict(set)
    for collection_pk, group_pk in members.values_list("group__collection", "group"):
        groups[collection_pk].add(group_pk)
    for collection in Collection.objects.filter(pk__in=groups):
        refresh_availability(collection, sorted(groups[collection.pk]))
