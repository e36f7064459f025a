"""What kernels run on: the CUDA driver and NVML, the CPU's threads, and the emulator."""
