"""The conditional law of encoded rows: latent laws from trained networks, and their calibration and decoding."""
