"""What every tab shows: the open inputs, the selected kernel, the baseline, and background work."""
