"""The Django app that stores codelets, trials and jobs."""
