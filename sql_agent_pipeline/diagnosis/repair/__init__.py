"""Finds, by experiment, the smallest edit that makes a failing query pass.

The parts come from a donor: a query that passes. differences.py lists the swaps that would turn the
failing query into the donor, swap.py applies some of them, search.py chooses which to try, and
describe.py says what was found. Importing these modules loads sqlglot.
"""
