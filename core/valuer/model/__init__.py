"""A fitted model: plain arrays, and the numba kernels that evaluate them."""
