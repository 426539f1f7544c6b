"""The durable record of evaluations, and the DuckDB file that mirrors it."""
