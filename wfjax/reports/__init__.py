"""report.html, and the evidence that goes into it."""
