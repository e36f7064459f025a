"""AMD's workloads, as Omniperf and rocprofiler-compute record them."""
