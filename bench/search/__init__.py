"""The parts of `./x bench search`, which share one history."""
