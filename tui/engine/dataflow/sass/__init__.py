"""The only part of dataflow that reads SASS opcodes. `Program.idioms` is the way in."""
