"""Builds the kernel. Everything else about the package is in pyproject.toml.

URLNORM_REQUIRE_KERNEL=1 makes a failed build an error, where it would otherwise leave a package
that runs on the definition alone. URLNORM_SANITIZE=1 builds it with bounds checks,
AddressSanitizer and UBSan, for the tests and the fuzzer.
"""

import os
import runpy
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNEL = Path("urlnorm_df/kernel")

SANITIZE = os.environ.get("URLNORM_SANITIZE") == "1"

# The compiler's own vectorizer moves small structs in ways that stall the processor.
FAST = ["-O3", "-g0", "-fno-tree-vectorize"]
# GCC would spend its budget for inlining before it came to the smallest helpers.
FAST += ["-finline-limit=1500", "--param=inline-unit-growth=300"]
if os.name == "nt":
    FAST = []
# Python builds with -fwrapv, which would hide signed overflow from UBSan.
CHECKED = [
    *("-O1", "-g", "-fno-omit-frame-pointer", "-fno-wrapv"),
    *("-fsanitize=address,undefined,bounds", "-fno-sanitize-recover=all"),
    # With it, Cython's own constructors add 0 to a null pointer, which UBSan reports.
    "-DCYTHON_VECTORCALL_TPNEW=0",
]

sources = runpy.run_path(str(KERNEL / "sources.py"))
files = sources["source_files"]()

modules = cythonize(
    [
        Extension(
            f"urlnorm_df.kernel.{name}",
            [str(KERNEL / f"{name}.pyx")],
            include_dirs=[str(KERNEL / "base")],
            depends=list(map(str, files)),
            extra_compile_args=CHECKED if SANITIZE else FAST,
            extra_link_args=CHECKED if SANITIZE else [],
        )
        for name in ("_kernel", "_rules")
    ],
    build_dir="build/cython",
    compiler_directives={"language_level": 3, "cdivision": True, "auto_pickle": False},
)
# cythonize() drops `optional` when it is given to Extension.
for module in modules:
    module.optional = not SANITIZE and os.environ.get("URLNORM_REQUIRE_KERNEL") != "1"
    module.define_macros.append(("SOURCE_DIGEST", f"{sources['digest'](files)}u"))

setup(ext_modules=modules)
