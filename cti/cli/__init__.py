"""The `cti` command. Its modules import workflows only when a command runs."""
