# Generated from _async/__init__.py by `./x generate`. Don't edit it.
"""The client's input and output. The generator derives _sync/ from _async/, so edit only that."""
