"""How often one rater or one address may ask."""

import time
from collections import Counter
from collections.abc import Hashable

from starlette.exceptions import HTTPException


class RateLimit:
    """Counts in memory, and forgets everyone at the end of each period."""

    def __init__(self, most: int, period_s: float) -> None:
        self._most = most
        self._period_s = period_s
        self._ends_s = 0.0
        self._counts: Counter[Hashable] = Counter()

    def check(self, who: Hashable) -> None:
        """Count one request, and refuse it if it is one too many."""
        if (now_s := time.monotonic()) >= self._ends_s:
            self._ends_s = now_s + self._period_s
            self._counts.clear()
        self._counts[who] += 1
        if self._counts[who] > self._most:
            wait_s = int(self._ends_s - now_s) + 1
            problem = f"Too many requests. Please try again in {wait_s} seconds."
            raise HTTPException(429, problem, {"Retry-After": str(wait_s)})
