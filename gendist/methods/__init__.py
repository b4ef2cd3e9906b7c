"""Ways to train a latent law. Each is an assembly of networks, losses and the training loop."""
