"""Leaving loops as they are written, but in the rules that are marked `wide`.

Most take a few turns, over zones or a node's pods. Unrolled and vectorised, they are slower both to
run and to compile.
"""

# mypy: disable-error-code="no-untyped-call, untyped-decorator, import-untyped"

from typing import Any

from llvmlite import ir
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class ShortLoops(Compiler):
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
        module, one = self.module, ir.IntType(32)(1)
        hints = [["llvm.loop.unroll.runtime.disable"], ["llvm.loop.interleave.count", one]]
        if not hasattr(self.func_ir.func_id.func, "is_wide"):
            hints.append(["llvm.loop.vectorize.width", one])
        nodes = list(map(module.add_metadata, hints))
        for block in self.function.blocks:
            if isinstance(block.terminator, ir.Branch | ir.ConditionalBranch):  # any may end a loop
                loop = ir.values.MDValue(module, [], str(len(module.metadata)))
                loop.operands = (loop, *nodes)  # a loop's hints begin with themselves
                block.terminator.set_metadata("llvm.loop", loop)
        super().post_lower()
