"""Where a traced program's time goes: who launched what, the split of time, and why GPUs idle."""
