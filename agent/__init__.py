"""The reference agent. The pipeline loads it as it would any agent of yours."""
