"""The worlds and crowds of the CrowdNav and CrowdNav++ benchmarks."""
