"""Optimising the rules once, inside the entry point that calls them.

Numba optimises each function together with all that it calls, and makes machine code of it. A rule
deep in the core would go through that again for each rule above it, though only the last copy runs.
"""

# mypy: disable-error-code="no-untyped-call"

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import infer_global

from zonewise.envs.core.compiler.loops import ShortLoops

_WAITING: list[tuple[Callable[..., Any], dict[str, Any]]] = []
_RULES: list[Any] = []  # Numba refers to them only weakly


def link_only(function: Callable[..., Any], **options: Any) -> None:
    """Let compiled code call this function, which stays plain Python for any other caller."""
    _WAITING.append((function, options | {"nopython": True, "no_cpython_wrapper": True}))


class WithRules(ShortLoops):
    """The pipeline of an entry point. One that is loaded from disk needs no rule declared."""

    def __init__(self, *arguments: Any) -> None:
        while _WAITING:
            function, options = _WAITING.pop()
            _RULES.append(_Rule(function, targetoptions=options, pipeline_class=_LinkedOnly))
            infer_global(function, types.Dispatcher(_RULES[-1]))
        super().__init__(*arguments)


class _Rule(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """One copy serves every width of integer, and every constant."""
        plain = map(types.unliteral, args)
        wide = [types.int64 if isinstance(each, types.Integer) else each for each in plain]
        return super().get_call_template(tuple(wide), kws)


class _LinkedOnly(ShortLoops):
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
