"""Forest loss events, from the files that people keep them in."""
