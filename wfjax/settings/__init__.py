"""Typed, checked settings. Their defaults are the papers', and they import nothing heavy."""
