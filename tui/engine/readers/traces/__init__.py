"""Whole-program traces: a module per profiler's format, each of which fills a `Builder`."""
