"""One file for each command. Each imports what is slow only once its arguments are known good."""
