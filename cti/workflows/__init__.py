"""The use cases. The command line and the web UI are thin shells over these."""
