"""A module for each finding of a trace. It takes part by defining `TRACE_RULE`."""
