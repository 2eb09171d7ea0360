"""Trained models at work. Nothing here needs TensorFlow, Orbax or the training data."""
