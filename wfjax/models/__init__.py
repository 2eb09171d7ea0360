"""Networks, as Flax Linen modules on channels-last arrays."""
