"""The parts of `./x bench isolation`, which workloads/isolation.py puts together."""
