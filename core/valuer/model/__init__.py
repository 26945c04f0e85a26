"""What a fitted model is: plain arrays, and the kernels that evaluate them.

The fields of the dataclasses here are the stored format. Renaming one takes a new format number.
"""
