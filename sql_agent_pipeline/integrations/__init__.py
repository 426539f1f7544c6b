"""The outside systems that the pipeline talks to: git, LangSmith and webhooks."""
