"""Speed and memory targets, each beside a baseline taken in the same run. See docs/speed.md."""
