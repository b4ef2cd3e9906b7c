"""Keras networks, and the means to run them compiled. Importing anything here imports TensorFlow."""
