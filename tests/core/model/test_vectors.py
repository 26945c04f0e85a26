import numpy as np
import pytest
from numba.core.errors import TypingError

from valuer.base.jit import kernel
from valuer.base.vectors import (
    bits,
    count_true,
    load,
    lowest_bit,
    repeated,
    shifted,
    store,
    taken,
    where,
    widened,
)

PLACES = np.array([7, 0, 0, 3, 2, 5, 1, 6], np.uint8)


@kernel
def every_operation(values, places, out):
    one, other = load(values, (0, 1), 8), load(values, (1, 0), 8)
    store(out, (0, 0), widened((one + other) * other / one - values[0, 0]))
    store(out, (1, 0), widened(where(one < other, values[0, 0], shifted(values[1, 8], one))))
    store(out, (2, 0), widened(where(one > other, one, repeated(values[1, 1], 8))))
    chosen = bits((one <= other) & (other > values[1, 0]))
    store(out, (3, 0), widened(taken(values, (1, 1), load(places, (0,), 8))))
    return chosen, lowest_bit(chosen), bits(one == other), count_true(one < other)


def test_compiled_vectors_give_the_bits_of_their_numpy_forms():
    values = np.random.default_rng(1).normal(size=(2, 9)).astype(np.float32)
    values[0, 3], values[0, 6], values[1, 0] = np.nan, values[1, 5], -5
    compiled, plain = np.zeros((2, 4, 8))
    assert every_operation(values, PLACES, compiled) == every_operation.py_func(
        values, PLACES, plain
    )
    np.testing.assert_array_equal(compiled, plain)


def test_an_array_with_gaps_between_its_values_is_refused():
    with pytest.raises(TypingError):
        every_operation(np.ones((2, 18), np.float32)[:, ::2], PLACES, np.zeros((4, 8)))
