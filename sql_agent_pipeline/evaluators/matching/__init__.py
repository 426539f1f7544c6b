"""Deciding whether two query results say the same thing."""
