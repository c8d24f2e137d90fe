"""Moving codelets, trials and evidence between two repositories. All of it travels as JSON."""
