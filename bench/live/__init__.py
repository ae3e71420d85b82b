"""The parts of the workload `live`."""
