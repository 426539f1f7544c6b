"""Versions of an agent, and the four kinds of target that turn a question into an Output."""
