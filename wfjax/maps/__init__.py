"""What `wfjax predict` makes: fire maps, and the drivers of regions."""
