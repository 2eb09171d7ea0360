"""The datasets of Irvin et al. (2020): drivers of forest loss, and land cover to pre-train on."""
