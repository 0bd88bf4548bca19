"""Fetches what CUDA builds need: NVIDIA's headers and compiler, and their supporting files."""
