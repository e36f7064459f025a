"""The one table of GPUs and their limits. It describes hardware, and never looks for any."""
