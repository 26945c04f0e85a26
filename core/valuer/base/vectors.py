"""Short vectors for kernels: a fixed number of values, which the processor handles at once (SIMD).

numba vectorises long loops by itself, but in a loop of 8 to 64 steps its checks cost more than the
work. Each function here is written in NumPy, which says what it does, and has a compiled form in
`vector_types.py`. Vectors also take `+ - * / < <= == > &`, with each other or with one number,
which is cast to the vector's type. Every value is rounded as it would be alone, on any processor.
"""

from typing import Any

import numpy as np

Vector = np.ndarray[Any, Any]


def load(array: np.ndarray[Any, Any], index: tuple[Any, ...], count: int) -> Vector:
    """`count` values from `index` on, along the last axis. `count` is a constant, and nothing
    checks that the array has so many."""
    return np.array(array[index[:-1]][index[-1] : index[-1] + count])


def store(array: np.ndarray[Any, Any], index: tuple[Any, ...], vector: Vector) -> None:
    """Write a vector from `index` on, along the last axis."""
    array[index[:-1]][index[-1] : index[-1] + len(vector)] = vector


def repeated(value: Any, count: int) -> Vector:
    """A vector of `count` equal values, of the type of `value`."""
    return np.full(count, value)


def where(condition: Vector, chosen: Any, other: Vector) -> Vector:
    """`chosen` where the condition holds, and `other` elsewhere."""
    return np.where(condition, chosen, other).astype(other.dtype)


def widened(vector: Vector) -> Vector:
    """The same floats in 64 bits."""
    return vector.astype(np.float64)


def shifted(first: Any, vector: Vector) -> Vector:
    """`first`, and then all of a vector but its last value."""
    return np.append(first, vector[:-1]).astype(vector.dtype)


def bits(condition: Vector) -> int:
    """A number whose bit i is set where value i is true, for at most 63 values."""
    return sum(1 << int(place) for place in np.flatnonzero(condition))


def lowest_bit(number: int) -> int:
    """The place of the lowest bit that is set."""
    return (number & -number).bit_length() - 1


def count_true(condition: Vector) -> int:
    """How many values are true, of at most 63."""
    return int(condition.sum())


def taken(array: np.ndarray[Any, Any], index: tuple[Any, ...], places: Vector) -> Vector:
    """The values that lie these `places` after `index`, along the last axis."""
    return np.array(array[index[:-1]][index[-1] + places.astype(np.int64)])
