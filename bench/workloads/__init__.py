"""One module for each workload, with the Debian PACKAGES that it needs and `measure(run: Run)`."""
