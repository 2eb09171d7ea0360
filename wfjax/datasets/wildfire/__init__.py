"""The datasets of Huot et al. (2020): tiles of ten layers, labelled with later fire."""
