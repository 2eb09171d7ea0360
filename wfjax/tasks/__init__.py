"""Losses, scores, baselines, and the tasks that tie them to a dataset's examples."""
