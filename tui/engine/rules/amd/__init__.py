"""The rules that only AMD code can break, and how the shared ones speak of an AMD GPU."""
