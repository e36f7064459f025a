"""Making a finding's remedy in a copy of the source, and seeing whether it helps."""
