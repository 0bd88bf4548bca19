"""JAX's primitives that have no case, and why."""

import jax
from jax import lax
from jax.lax import linalg

# Each becomes a call to LAPACK, a loop of unknown length, or random numbers with variable bounds.
REFUSED = {
    "eig": linalg.eig,
    "eigh": linalg.eigh,
    "hessenberg": linalg.hessenberg,
    "householder_product": lambda a: linalg.householder_product(a, a[0]),
    "igamma": lambda a: lax.igamma(a, a),
    "igamma_grad_a": lambda a: lax.igamma_grad_a(a, a),
    "igammac": lambda a: lax.igammac(a, a),
    "lu": linalg.lu,
    "ormqr": lambda a: linalg.ormqr(a, a[0], a),
    "qr": linalg.qr,
    "random_gamma": lambda a: jax.random.gamma(jax.random.key(0), a),
    "regularized_incomplete_beta": lambda a: lax.betainc(a, a, a),
    "rng_uniform": lambda a: lax.rng_uniform(a[0, 0], a[1, 1], (2,)),
    "schur": linalg.schur,
    "svd": linalg.svd,
    "tridiagonal": linalg.tridiagonal,
    "tridiagonal_solve": lambda a: linalg.tridiagonal_solve(*a, a),
}

_NO_FLOAT_RESULT = """after_all axis_index create_token dce_sink eq_to le_to lt_to
    lu_pivots_to_permutation mulhi random_fold_in random_split reduce_xor rng_bit_generator
    threefry2x32"""
_NO_OPERATION_OF_THEIR_OWN = (
    "call closed_call custom_lin custom_vjp_call empty2 get name stage swap"
)
_BETWEEN_DEVICES = "all_gather all_to_all pmax pmin ppermute psum ragged_all_to_all"
# No function of JAX's emits this primitive. Its StableHLO operation has a case.
_UNUSED = "select_and_scatter"
# JAX has no derivative to compare with. It becomes a loop of operations that have cases.
_NO_ORACLE = "cholesky_update"
WITHOUT_A_CASE = [
    *f"{_NO_FLOAT_RESULT} {_NO_OPERATION_OF_THEIR_OWN} {_BETWEEN_DEVICES}".split(),
    *(_UNUSED, _NO_ORACLE),
]
