"""Named groups of items, when there are no labels at all."""

from veclearn.tasks.cluster.grouping import Grouper
from veclearn.tasks.cluster.kmeans import group
from veclearn.tasks.cluster.naming import Namer
from veclearn.tasks.cluster.table import cluster, cluster_items, folder_names

__all__ = ["Grouper", "Namer", "cluster", "cluster_items", "folder_names", "group"]
