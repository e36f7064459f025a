"""The only calls to NVIDIA's compilers and binary tools."""
