"""The client's input and output. The generator derives _sync/ from _async/, so edit only that."""
