"""A library's videos as a two-level tree of clusters."""

from curation.core.clustering.tree import MOST_CLUSTERS, Cluster, Clustering, cluster_videos

__all__ = ["MOST_CLUSTERS", "Cluster", "Clustering", "cluster_videos"]
