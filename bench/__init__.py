"""Levee beside its peers, each measured in the same run. README.md describes the workloads."""
