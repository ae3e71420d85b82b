"""Levee beside its peers, each measured in the same run. docs/performance.md has the method."""
