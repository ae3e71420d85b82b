"""Real OpenSearch on loopback, for trying and testing Levee."""
