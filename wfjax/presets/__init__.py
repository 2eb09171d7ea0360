"""Starting points for config files."""
