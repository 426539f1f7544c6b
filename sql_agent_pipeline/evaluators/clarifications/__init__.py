"""What the `clarification` evaluator reads: what was said, how it is worded, and what was run."""
