"""The GPU kernels and CPU loops that gpulens itself runs."""
