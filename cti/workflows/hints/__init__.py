"""Learning from other codelets: neighbours, clusters, hints, and people's own variants."""
