"""Throwaway PostgreSQL clusters with this tree's build of the extension."""

from harness.cluster import Cluster
from harness.installation import ROOT, Installation
from harness.sanitizers import SANITIZED

__all__ = ["ROOT", "SANITIZED", "Cluster", "Installation"]
