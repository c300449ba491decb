"""Builds the kernel. Everything else about the package is in pyproject.toml.

URLNORM_REQUIRE_KERNEL=1 makes a failed build an error, where it would otherwise leave a package
that runs on the definition alone.
"""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNEL = Path("urlnorm_df/kernel")

(kernel,) = cythonize(
    Extension(
        "urlnorm_df.kernel._kernel",
        [str(KERNEL / "_kernel.pyx")],
        include_dirs=[str(KERNEL)],
        depends=[str(KERNEL / "scan.h")],
        extra_compile_args=[] if os.name == "nt" else ["-O3", "-g0", "-fno-tree-vectorize"],
    ),
    build_dir="build/cython",
    compiler_directives={"language_level": 3, "cdivision": True, "auto_pickle": False},
)
# cythonize() drops this when it is given to Extension.
kernel.optional = os.environ.get("URLNORM_REQUIRE_KERNEL") != "1"

setup(ext_modules=[kernel])
