"""Runs an evaluation: asks a version, scores it, re-asks the suspects and moves the baseline."""
