"""Makes an address into codes of place, for a row that has no coordinates."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from valuer.base.arrays import Floats
from valuer.model.market.addresses import street_and_number

STREET_CODES = "street", "block", "building"
BLOCK_NUMBERS = 100  # So many house numbers of a street count as one block.
MAX_CODE = 1 << 23  # The search holds codes in 32-bit floats.


def street_codes(addresses: Sequence[str]) -> Floats:
    """A row of STREET_CODES for each address. They are NaN where it does not give them."""
    codes = {address: _codes(*street_and_number(address)) for address in set(addresses)}
    return np.array([codes[address] for address in addresses]).reshape(-1, len(STREET_CODES))


def _codes(street: str, number: int) -> list[float]:
    texts = street, f"{street} block {number // BLOCK_NUMBERS}", f"{street} {number}"
    known = bool(street), bool(street and number), bool(street and number)
    return [
        float(crc32(text.encode(errors="replace")) % MAX_CODE) if is_known else np.nan
        for text, is_known in zip(texts, known, strict=True)
    ]
