"""Ray's and Numba's private names are used in one module each, and are still where those expect."""

import ast
import pkgutil
import re

import pytest
from commands import ROOT

HOMES = {"ray": "runtime/ray_private.py", "numba": "jit/numba_private.py"}
PRIVATE = r"\bray\._(?!_)|\bnumba\.core\b|\b_nrt\b|\b_temp_dir=|\b_memory=|\._cache\b|intrinsic"
NAMES = [
    "ray._private.node:Node.start_api_server",
    "ray._private.node:Node.is_head",
    "ray._private.node:Node.start_log_monitor",
    "ray._private.node:Node.start_monitor",
    "ray._private.node:Node.start_raylet",
    "ray._private.workers.default_worker",
    "ray._private.ray_constants:ENABLE_RAY_CLUSTER",
    "ray._private.ray_constants:ENABLE_RAY_CLUSTERS_ENV_VAR",
    "ray._private.ray_constants:KV_NAMESPACE_CLUSTER",
    "ray._private.runtime_env.py_modules:upload_py_modules_if_needed",
    "ray._private.services:_find_address_from_flag",
    "ray._private.utils:check_version_info",
    "ray._private.utils:get_dashboard_dependency_error",
    "ray._private.worker:global_worker",
    "ray._raylet:AuthenticationTokenLoader.reset_cache",
    "ray._private.authentication.authentication_token_setup:ensure_token_if_auth_enabled",
    "ray._raylet:Config.initialize",
    "ray._raylet:CoreWorker.get_job_config",
    "ray._raylet:GcsClient",
    "ray.job_config:JobConfig._runtime_env_has_working_dir",
    "numba.core.caching:NullCache.load_overload",
    "numba.core.caching:NullCache.save_overload",
    "numba.core.cgutils:create_struct_proxy",
    "numba.core.codegen:JITCPUCodegen.magic_tuple",
    "numba.core.codegen:JITCodeLibrary.has_dynamic_globals",
    "numba.core.codegen:JITCodeLibrary._ensure_finalized",
    "numba.core.codegen:JITCodeLibrary._finalize_final_module",
    "numba.core.codegen:JITCodeLibrary._optimize_final_module",
    "numba.core.codegen:JITCodeLibrary.get_pointer_to_function",
    "numba.core.compiler:Compiler.compile_extra",
    "numba.core.dispatcher:Dispatcher.get_call_template",
    "numba.core.dispatcher:Dispatcher._MemoMixin__uuid",
    "numba.core.dispatcher:Dispatcher._make_finalizer",
    "numba.core.dispatcher:Dispatcher._reset_overloads",
    "numba.core.typing.templates:builtin_registry.globals",
    "numba.core.compiler:CompileResult._rebuild",
    "numba.core.compiler:CompileResult._reduce",
    "numba.core.cpu:CPUTargetOptions._nrt",
    "numba.core.errors:NumbaError",
    "numba.core.serialize:dumps",
]


@pytest.mark.parametrize("name", NAMES)
def test_a_private_name_is_where_it_was(name):
    library = name.partition(".")[0]
    try:
        pkgutil.resolve_name(name)
    except ImportError, AttributeError:
        pytest.fail(f"This release of {library} has moved {name}: mend {HOMES[library]}.")
    source = (ROOT / "rayagents" / HOMES[library]).read_text(encoding="utf-8")
    assert re.split("[.:]", name)[-1] in source, "it is no longer used, so take it off the list"


def test_no_other_module_uses_one():
    users = {
        f"{path.parent.name}/{path.name}"
        for folder in ("rayagents", "cluster", "scripts")
        for path in (ROOT / folder).rglob("*.py")
        if re.search(PRIVATE, ast.unparse(ast.parse(path.read_bytes())))
    }
    assert users == set(HOMES.values())


def test_a_stream_taken_by_its_address_draws_what_numpy_does():
    import numba
    import numpy as np

    from rayagents.game.streams import Streams
    from rayagents.jit.numba_private import stream_at

    def draws(rng):
        return rng.random(), rng.standard_normal(), rng.integers(0, 7), rng.integers(0, 2**40)

    streams, compiled = Streams([5]), numba.njit(draws)
    by_address = numba.njit(lambda address: compiled(stream_at(address)))(streams.addresses[0])
    assert by_address == draws(np.random.default_rng(5)), f"mend {HOMES['numba']}"


def test_compiled_code_is_kept_in_our_cache(tmp_path, monkeypatch):
    from rayagents.jit import entry

    def double(number):
        return 2 * number

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    first, second = entry(double, "1"), entry(double, "1")
    assert (first(2), second(3)) == (4, 6)
    assert len(second.stats.cache_hits) == 1, f"Numba ignores our cache: mend {HOMES['numba']}."
