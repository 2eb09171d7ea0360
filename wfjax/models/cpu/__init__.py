"""Formulations that suit XLA on a CPU. Only `wfjax.models.conv` chooses among them."""
