"""What both the tests and the benchmarks use. It is not in the wheel."""
