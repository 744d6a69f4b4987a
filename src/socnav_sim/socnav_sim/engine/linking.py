"""Compiling a function that only compiled code calls, without making machine code of it.

A driver holds its own copy of every function that it reaches. Numba would also make machine code of
each function by itself, with all that it calls, which takes a sixth of the time and is never run.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):
    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # takes the copy that callers get
        for function in self.get_defined_functions():
            function.linkage = "available_externally"  # for which LLVM emits nothing
        super()._finalize_final_module()


class LinkOnlyCompiler(Compiler):
    """A `pipeline_class` for Numba."""

    def compile_extra(self, func: Any) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)
