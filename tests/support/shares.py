"""What is too slow to run at every commit is dealt out to shares, of which the commit's hash picks one."""
import functools
import os

from .programs import ROOT, run

SHARES = 8


@functools.cache
def chosen_shares() -> list[int]:
    """TEST_SHARES names others, as in 2,5, or all."""
    if named := os.environ.get("TEST_SHARES"):
        return list(range(1, SHARES + 1)) if named == "all" else [int(share) for share in named.split(",")]
    commit = run("sh", "-c", 'git -c safe.directory="$PWD" rev-parse --verify HEAD', cwd=ROOT, status=None).out
    return [int(commit or "0", 16) % SHARES + 1]
