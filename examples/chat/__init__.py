"""A small team chat on Levee. README.md says where to start reading."""
