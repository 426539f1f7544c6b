"""Times whole processes against one stand-in model. See docs/benchmarks.md."""
