"""All of the Dagster code: thin wrappers around the steps of an evaluation."""
