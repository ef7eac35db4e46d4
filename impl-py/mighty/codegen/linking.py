"""The C libraries that manifests name: linked into an executable, or loaded into this process."""

import ctypes
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import attrs

from mighty.codegen.errors import BuildError
from mighty.diagnostics.codes import Code
from mighty.hir.items import Package
from mighty.hir.manifest import ExternLibrary, Manifest
from mighty.sir import nodes as sir

_SUFFIX = ".dylib" if sys.platform == "darwin" else ".so"
_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )(\w+)")

FindSymbol = Callable[[str], int | None]


@attrs.frozen
class Libraries:
    """Those of a package and its dependencies, for the C functions that a program calls."""

    manifests: Sequence[Manifest] = ()
    symbols: Sequence[str] = ()

    @classmethod
    def of(cls, package: Package, program: sir.Program) -> "Libraries":
        found = [package.manifest, *[each.module.family.manifest for each in package.functions]]
        manifests = [each for each in dict.fromkeys(found) if each and _names_any(each)]
        if not manifests:
            return cls()
        declared = {each.name for each in package.functions if each.extern_abi == "c"}
        calls = (node for each in program.functions for node in sir.trees(each))
        targets = (node.target for node in calls if isinstance(node, sir.Call))
        called = {each.symbol for each in targets if isinstance(each, sir.Foreign)}
        return cls(manifests, sorted(called & declared))

    @property
    def need_linker(self) -> bool:
        return bool(self.symbols) and any(
            each.native_libs
            or each.frameworks
            or each.link_args
            or any(lib.kind == "static" or lib.link_args for lib in each.extern_libraries)
            for each in self.manifests
        )

    def _overrides(self, manifest: Manifest) -> dict[str, str]:
        """The file of each `[extern]` symbol that is called."""
        named = {
            symbol: manifest.extern[symbol] for symbol in self.symbols if symbol in manifest.extern
        }
        return {symbol: _shared_file(manifest, name) for symbol, name in named.items()}

    def linker_arguments(self) -> list[str]:
        arguments: list[str] = []
        for manifest in self.manifests:
            for folder in manifest.link_search:
                has_shared = any(folder.glob(f"*{_SUFFIX}*"))
                arguments += [f"-L{folder}", *_found_at_start(folder) * has_shared]
            for file in dict.fromkeys(self._overrides(manifest).values()):
                is_path = os.path.isabs(file)
                arguments += (
                    [file, *_found_at_start(Path(file).parent)] if is_path else [f"-l:{file}"]
                )
            for library in manifest.extern_libraries:
                arguments += *_library_arguments(library), *library.link_args
            arguments += [f"-l{name}" for name in manifest.native_libs]
            if sys.platform == "darwin":
                arguments += [word for name in manifest.frameworks for word in ("-framework", name)]
            arguments += manifest.link_args
        return arguments

    def load(self) -> FindSymbol:
        """A named library comes before whatever this process already holds."""
        chosen: dict[str, ctypes.CDLL] = {}
        loaded: list[ctypes.CDLL] = []
        for manifest in self.manifests if self.symbols else ():
            chosen |= {symbol: _open(file) for symbol, file in self._overrides(manifest).items()}
            if not self.need_linker:
                # Each may need those after it.
                files = [
                    str(lib.path or _shared_file(manifest, lib.name))
                    for lib in manifest.extern_libraries
                ]
                loaded += reversed([_open(file) for file in reversed(files)])
        if self.need_linker:
            loaded.append(self._as_shared_library())
        loaded.append(ctypes.CDLL(None))

        def find(symbol: str) -> int | None:
            for library in [chosen[symbol]] if symbol in chosen else loaded:
                try:
                    return ctypes.cast(library[symbol], ctypes.c_void_p).value
                except AttributeError:
                    continue
            return None

        return find

    def _as_shared_library(self) -> ctypes.CDLL:
        wanted = [f"-Wl,-u,{symbol}" for symbol in self.symbols]
        options = ["-shared", "-Wl,-Bsymbolic,--no-as-needed", *wanted]
        with tempfile.TemporaryDirectory() as folder:
            link(options, Path(folder, f"libraries{_SUFFIX}"), self)
            return _open(os.path.join(folder, f"libraries{_SUFFIX}"))


def _names_any(manifest: Manifest) -> bool:
    lists = (manifest.native_libs, manifest.frameworks, manifest.link_args)
    return bool(manifest.extern or manifest.extern_libraries or any(lists))


def _found_at_start(folder: Path) -> list[str]:
    return ["-Xlinker", "-rpath", "-Xlinker", str(folder)]


def _library_arguments(library: ExternLibrary) -> list[str]:
    if library.path is None:
        return [f"-l{library.name}"]
    if not library.path.is_file():
        raise BuildError(f"the library `{library.name}` is not at {library.path}")
    return [str(library.path), *_found_at_start(library.path.parent) * (library.kind == "dynamic")]


def _shared_file(manifest: Manifest, name: str) -> str:
    """`name` is a path, a file's name, or a library's name with or without `lib`."""
    from ctypes.util import find_library

    if "/" in name:
        return str(manifest.root / name)
    bare = name.removeprefix("lib")
    file = name if _SUFFIX in name else f"lib{bare}{_SUFFIX}"
    for folder in manifest.link_search:
        if (folder / file).is_file():
            return str(folder / file)
    return file if _SUFFIX in name else find_library(bare) or file


def _open(file: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(file, ctypes.RTLD_GLOBAL)
    except OSError as error:
        raise BuildError(f"{Code.EXTERN_UNRESOLVED}: cannot load a C library: {error}") from None


def _find_linker() -> str:
    chosen = os.environ.get("MTY_LINKER") or os.environ.get("STARDUST_LINKER")
    for candidate in [chosen] if chosen else ["cc", "clang", "gcc"]:
        if found := shutil.which(candidate):
            return os.path.abspath(found)
    wanted = f"`{chosen}`, which MTY_LINKER names," if chosen else "a C compiler to link with"
    raise BuildError(f"{Code.LINKER_MISSING}: {wanted} was not found; `--emit obj` needs none")


def link(inputs: Sequence[str], output: Path, libraries: Libraries) -> None:
    command = [_find_linker(), *inputs, "-o", str(output.absolute())]
    command += *libraries.linker_arguments(), "-lm", "-pthread"
    # A relative path among a manifest's raw arguments starts at the manifest.
    folder = libraries.manifests[0].root if libraries.manifests else None
    linked = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, errors="replace", check=False
    )
    if linked.returncode == 0 and output.is_file():
        return
    if missing := sorted(set(_UNDEFINED.findall(linked.stderr))):
        names = ", ".join(f"`{symbol}`" for symbol in missing)
        raise BuildError(
            f"{Code.EXTERN_UNRESOLVED}: no linked library defines the C function {names}; "
            "name its library with [[extern_lib]] in mighty.toml"
        )
    how = f"failed with status {linked.returncode}" if linked.returncode else "wrote nothing"
    raise BuildError(f"`{shlex.join(command)}` {how}\n{linked.stderr}".rstrip())
