"""Generated data: the files of `ycbb sample`, and what tests and benchmarks run on."""
