"""Real Apache Cassandra on loopback, for trying, testing and measuring Levee."""
