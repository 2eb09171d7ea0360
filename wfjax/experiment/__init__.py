"""From a config to a dataset, a model and a run folder."""
