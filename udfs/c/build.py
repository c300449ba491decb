"""Build liburlnorm and its header. Run it with the Python that has urlnorm-df installed."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).resolve().parent
IS_MAC = sys.platform == "darwin"
SUFFIX = ".dylib" if IS_MAC else ".so"
LIBRARY = f"liburlnorm{SUFFIX}"

# For a host that is another Python, without the package. It leaves no name in `__main__`.
FIND_PACKAGE = f"""\
if not __import__("importlib.util").util.find_spec("urlnorm_df"):
    __import__("site").addsitedir({sysconfig.get_path("platlib")!a})
"""


def c_string(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) + '"'


def find_libpython() -> Path:
    name = f"libpython{sysconfig.get_config_var('LDVERSION')}{SUFFIX}"
    folders = [Path(sys.base_prefix, "lib"), *sysconfig.get_config_vars("LIBDIR", "LIBPL")]
    for folder in filter(None, folders):
        if (library := Path(folder, name)).exists():
            return library.resolve()
    sys.exit(f"this Python has no {name}: install python3-dev, or build it with --enable-shared")


def write_source(path: Path) -> None:
    from cffi import FFI

    ffi = FFI()
    ffi.embedding_api("")  # urlnorm.c exports the functions itself.
    ffi.cdef("""
        extern "Python" int load_profile(void);
        extern "Python" char *new_key(int, char *);
        char *strdup(const char *);
    """)
    ffi.embedding_init_code((HERE / "embedded.py").read_text())
    ffi.set_source(
        "_urlnorm_c",
        f"#define URLNORM_PYTHON {c_string(sys.executable)}\n"
        f"#define URLNORM_FIND_PACKAGE {c_string(FIND_PACKAGE)}\n"
        '#include "urlnorm.h"\n#include "urlnorm.c"\n',
        compiler_verbose=False,
    )
    ffi.emit_c_code(str(path))


def build(folder: Path) -> None:
    libpython = find_libpython()
    if IS_MAC:
        linking = ["-dynamiclib", "-install_name", f"@rpath/{LIBRARY}"]
    else:
        # Python cannot be unloaded, so neither can this.
        linking = ["-shared", f"-Wl,-soname,{LIBRARY}", "-Wl,-z,nodelete", "-ldl"]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "glue.c")
        write_source(source)
        command = [
            *shlex.split(os.environ.get("CC") or "cc"),
            *["-O2", "-fPIC", "-pthread", f"-I{HERE}", f"-I{sysconfig.get_path('include')}"],
            *[source, libpython, f"-Wl,-rpath,{libpython.parent}", *linking],
            *["-o", folder / LIBRARY],
        ]
        subprocess.run(command, check=True)
    if folder.resolve() != HERE:
        shutil.copy(HERE / "urlnorm.h", folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="build/c", help="default: build/c")
    folder = parser.parse_args().folder
    if not (find_spec("urlnorm_df") and find_spec("cffi")):
        sys.exit(f"{sys.executable} needs urlnorm-df and cffi; run `pip install . cffi` in a clone")
    try:
        build(folder)
    except subprocess.CalledProcessError:
        sys.exit("the C compiler failed; its message is above")
    except OSError as error:
        sys.exit(f"cannot build: {error}")
    print(folder / LIBRARY, folder / "urlnorm.h", sep="\n")


if __name__ == "__main__":
    main()
