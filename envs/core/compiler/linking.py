"""Optimising the rules once, inside the entry point that calls them.

Numba optimises each function together with all that it calls, and makes machine code of it. A rule
deep in the core would go through that again for each rule above it, though only the last copy runs.
"""

# mypy: disable-error-code="no-untyped-call"

from typing import Any

from numba.core.codegen import JITCodeLibrary

from zonewise.envs.core.compiler.loops import ShortLoops


class LinkedOnly(ShortLoops):
    """A pipeline for a function that only compiled code calls."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _Unbuilt(self.state.targetctx.codegen(), "rule")


class _Unbuilt(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return self  # for `set_env`, which would write into machine code

    def set_env(self, name: str, environment: Any) -> None:
        pass
