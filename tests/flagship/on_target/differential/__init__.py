"""Compares `grad` with `jax.vjp`. `vjp_checks` has the tests, and these modules their parts."""

import jax

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")
