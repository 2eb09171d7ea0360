"""A generated landscape, for trying wfjax without an account or a download."""
