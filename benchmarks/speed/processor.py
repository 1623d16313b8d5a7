"""The instruction set that a benchmark runs on."""

import os
import subprocess
from pathlib import Path


def instruction_set():
    """As libraries find it in this process."""
    from numpy._core._multiarray_umath import __cpu_features__ as has

    sets = {"AVX-512": has.get("AVX512F"), "AVX2": has.get("AVX2"), "Other": True}
    return next(filter(sets.get, sets))


def hold_to_avx2(scratch):
    """For the processes that this one starts. Most laptops have no more."""
    if instruction_set() == "AVX-512":
        source, library = Path(__file__).with_name("avx2.c"), scratch / "avx2.so"
        subprocess.run(["cc", "-O", "-shared", "-fPIC", source, "-o", library], check=True)
        os.environ["LD_PRELOAD"] = str(library)
