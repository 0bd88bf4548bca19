"""The final link of a recipe's binaries, which is the same for every build system."""
