"""Workloads: their generators, their files and their in-memory arrays."""
