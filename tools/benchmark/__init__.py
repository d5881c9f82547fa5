"""Benchmarks Stampede against peer libraries, by the time to reach the same objective value."""
