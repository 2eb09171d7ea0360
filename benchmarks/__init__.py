"""wfjax beside its peers. Only this package imports PyTorch or Keras."""
