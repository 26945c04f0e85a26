"""What a fitted model is: plain arrays, and the kernels that evaluate them.

The fields of the dataclasses here are the stored format. So are the constants in the kernels, which
are part of every stored model's answer. Changing either takes a new format number.
"""
