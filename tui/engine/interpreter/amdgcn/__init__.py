"""Running the formulas of AMDGCN instructions."""
