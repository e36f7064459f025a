"""What helps to find what is wrong with the machine or with gpulens: `doctor` and bug reports."""
