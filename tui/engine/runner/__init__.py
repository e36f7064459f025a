"""Running, testing and tuning a spec, on a GPU or in the emulator, always in a child process."""
