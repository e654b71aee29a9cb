"""Throwaway PostgreSQL clusters with this tree's build of the extension."""

from harness.cluster import Cluster
from harness.installation import ROOT, Installation

__all__ = ["ROOT", "Cluster", "Installation"]
