"""How the rules are compiled. Set NUMBA_DISABLE_JIT=1 to step through them as plain Python."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from zonewise.envs.core.compiler.linking import WithRules, link_only

Function = TypeVar("Function", bound=Callable[..., Any])

# Rules allocate nothing, so they can do without reference counting, which would otherwise
# cost more than the rules themselves.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def rule(function: Function) -> Function:
    """Compiled when called from an entry point, and plain Python when called from Python."""
    link_only(function, forceinline=False, **_OPTIONS)
    return function


def small_rule(function: Function) -> Function:
    """For a rule that is called so often that the call itself would cost as much as its work."""
    link_only(function, forceinline=True, **_OPTIONS)
    return function


def wide(function: Function) -> Function:
    """Under `rule` or `small_rule`: its loops run along plain arrays, and are to be vectorised."""
    vars(function)["is_wide"] = True
    return function


def inlined(function: Function) -> Function:
    """Pasted into its caller before compiling.

    For a rule that returns records, which a call would copy, or that calls much of the core, since
    each rule holds a copy of all its callees while it is compiled.
    """
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def entry_point(function: Function) -> Function:
    """Compiled on first use and kept on disk."""
    # Numba's cache misses edits to a callee in another file, so its key covers the whole core
    # and the function's own folder.
    own = Path(function.__code__.co_filename).parent
    sources = _sources(Path(__file__).parents[1], "**/*.py") + _sources(own, "*.py")
    function.__qualname__ += f"_{hashlib.sha256(sources).hexdigest()[:12]}"
    try:
        return cast(
            Function, numba.njit(cache=True, pipeline_class=WithRules, **_OPTIONS)(function)
        )
    except RuntimeError:  # neither the package nor the home folder can be written to
        return cast(Function, numba.njit(pipeline_class=WithRules, **_OPTIONS)(function))


@cache
def _sources(folder: Path, pattern: str) -> bytes:
    return b"".join(path.read_bytes() for path in sorted(folder.glob(pattern)))
