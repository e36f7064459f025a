"""What the guest's files are called. gpulens reads them too, and must not import Triton."""

DESCRIPTION = "launch.json"
PLAN = "plan"  # the function of each variant that is to be compiled, a line for each
READS = "reads"  # the files that were read, each with a NUL after it
