"""All that is known around one loss of forest, for datasets and predictions alike."""
