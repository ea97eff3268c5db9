"""Differentiable kernels that the neural networks share."""
