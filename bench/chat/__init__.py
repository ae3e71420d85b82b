"""The rows of `./x bench chat`. Each module has a `measure`, which starts its own servers."""
