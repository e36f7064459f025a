"""What any program needs: errors, files and outputs, units, the cache, jobs, workers, plugins.

Nothing here knows of kernels or GPUs.
"""
