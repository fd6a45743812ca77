"""A Numba compiler that does not unroll loops of unknown length.

In the rules, most take a few turns, over zones or a node's pods. Unrolled, they are slower both to
run and to compile.
"""

# mypy: disable-error-code="no-untyped-call, untyped-decorator, import-untyped"

from typing import Any

from llvmlite import ir
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

_HINT = "llvm.loop.unroll.runtime.disable"


class ShortLoopCompiler(Compiler):
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is NativeLowering else step, name) for step, name in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "zonewise_lowering"

    @property
    def lowering_class(self) -> Any:
        return _Lower


class _Lower(Lower):
    def post_lower(self) -> None:
        module = self.module
        rolled = module.add_metadata([ir.MetaDataString(module, _HINT)])
        for block in self.function.blocks:
            if isinstance(block.terminator, ir.Branch | ir.ConditionalBranch):  # any may end a loop
                hints = ir.values.MDValue(module, [], str(len(module.metadata)))
                hints.operands = (hints, rolled)  # a loop's hints begin with themselves
                block.terminator.set_metadata("llvm.loop", hints)
        super().post_lower()
