"""Real Apache Cassandra on loopback, for trying, testing and measuring Levee."""

# What it needs from Debian.
PACKAGES = ["maven", "openjdk-17-jre-headless"]
