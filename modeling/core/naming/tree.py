"""Name every cluster and parent of a tree."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from curation.core.clustering import Cluster, Clustering
from jobs.progress import Progress, silent
from modeling.core.naming.namer import Namer
from modeling.core.naming.names import Name

__all__ = ["NamedTree", "name_tree", "rows_to_read"]

_MEMBERS_READ = 48

Captions = Sequence[Sequence[str]] | Mapping[int, Sequence[str]]


@dataclass(frozen=True)
class NamedTree:
    """One name for each of a `Clustering`'s `clusters` and `parents`, in their order."""

    clusters: tuple[Name, ...]
    parents: tuple[Name, ...]


def rows_to_read(clustering: Clustering, seed: int = 0, most: int = _MEMBERS_READ) -> list[int]:
    """The only rows whose captions `name_tree` reads: a sample of `most` from each cluster.

    A smaller `most` gives part of the same rows, so a large library need not be captioned whole.
    """
    return sorted(row for cluster in clustering.clusters for row in _sample(cluster, seed)[:most])


def name_tree(
    namer: Namer,
    clustering: Clustering,
    captions: Captions,
    *,
    suggest: Callable[[Sequence[int]], Sequence[str]] | None = None,
    progress: Progress = silent,
) -> NamedTree:
    """`captions[row]` are a video's captions. A mapping may lack rows, which then have none.

    `suggest` is given some rows of a cluster and answers with a trained run's captions of them.
    No two names are the same, unless the captions offer nothing else.
    """
    known = captions if isinstance(captions, Mapping) else dict(enumerate(captions))
    leaves = [
        [row for row in _sample(cluster, namer.seed) if known.get(row)]
        for cluster in clustering.clusters
    ]
    above = [[row for child in p.children for row in leaves[child]] for p in clustering.parents]
    taken: set[str] = set()
    names: list[Name] = []
    for level, samples in ((clustering.clusters, leaves), (clustering.parents, above)):
        for cluster, rows in zip(level, samples, strict=True):
            progress("Naming clusters", len(names), len(leaves) + len(above))
            name = namer.name(
                [known[row] for row in rows],
                [known[row] for near in cluster.neighbours for row in samples[near]],
                suggestions=suggest(rows) if suggest and rows else (),
                taken=taken,
            )
            taken.add(name.text)
            names.append(
                replace(
                    name,
                    checked=tuple(rows[at] for at in name.checked),
                    misfits=tuple(rows[at] for at in name.misfits),
                )
            )
    progress("Naming clusters", len(names), len(names))
    return NamedTree(tuple(names[: len(leaves)]), tuple(names[len(leaves) :]))


def _sample(cluster: Cluster, seed: int) -> list[int]:
    return random.Random(seed).sample(cluster.members, min(_MEMBERS_READ, len(cluster.members)))
