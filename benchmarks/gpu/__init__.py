"""The parts of the GPU check, and the bundle that carries it to a machine with no network."""
