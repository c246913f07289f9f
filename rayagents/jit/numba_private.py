"""Every use of Numba's private names. tests/test_private_names.py says when one moves."""

import pickle
import sys
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numpy as np
from numba.core import caching, cgutils, codegen, compiler, serialize
from numba.core.errors import NumbaError
from numba.core.typing.templates import builtin_registry

from rayagents.common.signals import uninterrupted
from rayagents.jit import cache

__all__ = ["NumbaError"]

REFERENCE_COUNTING, NO_REFERENCE_COUNTING = {"_nrt": True}, {"_nrt": False}


class _NeverRunAlone(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Numba would optimise each kernel and make machine code of it, and then again in each of
    its callers, where it is inlined. Only the last of those is ever run."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _NeverRunAlone(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


KERNEL_OPTIONS = {
    **NO_REFERENCE_COUNTING,
    "error_model": "numpy",
    "forceinline": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": _KernelCompiler,
}


def ignore_literals(dispatcher: Any) -> None:
    """Numba would compile a function again for a count that it has so far seen only as 0."""
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: template(
        tuple(map(numba.types.unliteral, given)), named
    )


_declared: WeakKeyDictionary[Any, list[Any]] = WeakKeyDictionary()
"""The signatures given to `njit`, which must outlast a compilation that fails."""


def compile_again(dispatchers: list[Any], functions: list[Any]) -> None:
    """With their globals as they are now. Any of the functions may be `register_jitable`.

    `recompile` takes one at a time, so a caller would be linked to its callee's old code.
    """
    for function, kind in builtin_registry.globals:
        if any(function is given for given in functions):
            for template in kind.templates:
                template._impl_cache.clear()
    for dispatcher in dispatchers:
        if not dispatcher._can_compile:
            _declared.setdefault(dispatcher, dispatcher.nopython_signatures)
        dispatcher._make_finalizer()()
        dispatcher._reset_overloads()
        dispatcher._cache.flush()
        dispatcher._compiler._failed_cache.clear()
        dispatcher._can_compile = True
        dispatcher._MemoMixin__uuid = None  # or a worker would unpickle it as the copy that it has
    for dispatcher in filter(_declared.get, dispatchers):
        for signature in _declared[dispatcher]:
            dispatcher.compile(signature)
        dispatcher.disable_compile()


def use_our_cache(dispatcher: Any, version: str) -> None:
    """Numba's own misses edits to a callee in another file, starts afresh for each path that the
    package is shipped to, ignores NumPy's version, and fails when its files are damaged."""
    function = dispatcher.py_func
    dispatcher._cache = _Cache(f"{function.__module__}.{function.__qualname__} {version}")


class _Cache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, name: str):
        self._name = f"{name} {sys.version} {numba.__version__} {np.__version__}"

    @uninterrupted()  # LLVM calls back for the code, and crashes if that call is cut short
    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        data = cache.load(self._key(signature, context.codegen()))
        return compiler.CompileResult._rebuild(context, *pickle.loads(data)) if data else None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses hold only in this process
            cache.save(self._key(signature, result.codegen), serialize.dumps(result._reduce()))

    def _key(self, signature: Any, codegen: Any) -> str:
        return f"{self._name} {signature} {codegen.magic_tuple()}"


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def count_ones(_typing: Any, _mask: Any) -> Any:
    def emit(_context: Any, builder: Any, _types: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.int64), emit


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def store_float(_typing: Any, _address: Any, _value: Any) -> Any:
    """Write to an array that compiled code was not handed: it sees global arrays as constants."""

    def emit(context: Any, builder: Any, _types: Any, arguments: Any) -> Any:
        address, value = arguments
        builder.store(value, builder.inttoptr(address, value.type.as_pointer()))
        return context.get_dummy_value()

    return numba.void(numba.int64, numba.float64), emit


STREAM = numba.types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
_BIT_GENERATOR = numba.types.NumPyRandomBitGeneratorType("bit_generator")


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def stream_at(_typing: Any, _address: Any) -> Any:
    """A generator for the `bitgen_t` of NumPy's C interface at an address. The caller keeps it
    alive.

    Handing Numba the generator itself takes 25 µs, and counts references at every draw.
    """

    def emit(context: Any, builder: Any, _types: Any, arguments: Any) -> Any:
        words = builder.inttoptr(arguments[0], arguments[0].type.as_pointer())
        bits = cgutils.create_struct_proxy(_BIT_GENERATOR)(context, builder)
        members = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")
        for place, name in enumerate(members):
            setattr(bits, name, builder.load(builder.gep(words, [arguments[0].type(place)])))
        generator = cgutils.create_struct_proxy(STREAM)(context, builder)
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()

    return STREAM(numba.int64), emit
