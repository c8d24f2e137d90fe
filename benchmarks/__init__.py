"""Speed and memory, each beside a peer. docs/benchmarks.md has the commands and the figures."""
