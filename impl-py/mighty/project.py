"""Finds the files that are compiled with a given one, and reads them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import InputError, Report
from mighty.diagnostics.source import MAX_SOURCE_BYTES
from mighty.hir import manifest as manifests
from mighty.hir.items import ModuleFile
from mighty.hir.manifest import Manifest
from mighty.records import record
from mighty.syntax import parser, tree

MANIFEST = "mighty.toml"
_SKIPPED_FOLDERS = frozenset({"target", "build", "dist", "node_modules"})


@record
class Project:
    profile: str
    # The first is the file that was asked for.
    modules: list[ModuleFile]


def load(
    entry: Path,
    report: Report,
    unsaved: Mapping[Path, str] | None = None,
    apart: Sequence[Path] = (),
) -> Project:
    """A file, its package's `src` and dependencies, and the files that these name with `mod`.

    `unsaved` gives the text of files that an editor holds. They need not exist on disk.
    Each file of `apart` joins in, unseen by the others, unless that could change what they mean.
    """
    loader = _Loader(report, {_absolute(path): text for path, text in (unsaved or {}).items()})
    root = package_root(entry)
    manifest = loader.package(root, entry) if root else None
    if not manifest:
        loader.files([entry], None)
    for path in apart:
        loader.file_apart(path, manifest)
    return Project(manifest.profile if manifest else manifests.PROFILES[0], loader.modules)


def package_root(path: Path) -> Path | None:
    """The nearest folder, from `path` upward, that holds a manifest."""
    path = _absolute(path)
    return next((each for each in (path, *path.parents) if os.path.isfile(each / MANIFEST)), None)


def entry_point(path: Path | None) -> Path:
    """A file as it is. A package's folder, or no path at all, means its `src/main.mty`."""
    if path and not os.path.isdir(path):
        return path
    root = package_root(path or Path())
    if root is None:
        raise InputError(f"{path or 'this folder'} is in no package; name a .mty file")
    main, library = root / "src/main.mty", root / "src/lib.mty"
    return Path(os.path.relpath(library if library.exists() and not main.exists() else main))


class _Loader:
    def __init__(self, report: Report, unsaved: dict[Path, str]) -> None:
        self.report = report
        self.unsaved = unsaved
        self.modules: list[ModuleFile] = []
        self.manifests: dict[Path, Manifest] = {}
        self.dependants: list[Manifest] = []

    def package(self, root: Path, entry: Path | None = None) -> Manifest:
        if known := self.manifests.get(root.resolve()):
            if known in self.dependants:
                chain = [each.name for each in self.dependants[self.dependants.index(known) :]]
                cycle = " -> ".join([*chain, known.name])
                raise InputError(f"packages cannot depend on each other in a cycle: {cycle}")
            return known
        path = Path(os.path.relpath(root / MANIFEST))
        manifest = self.manifests[root.resolve()] = manifests.parse(path, self._text(path))
        sources = sources_under(path.parent / "src")
        self.files([entry, *sources] if entry else sources, manifest)
        self.dependants.append(manifest)
        for name, folder in manifest.dependencies.items():
            if folder and not os.path.isfile(folder / MANIFEST):
                reason = f"the dependency `{name}` has no {MANIFEST} in {os.path.relpath(folder)}"
                raise InputError(f"failed to read {path}: {reason}")
            if folder:
                manifest.dependencies[name] = self.package(folder).root
        return self.dependants.pop()

    def files(self, paths: list[Path], manifest: Manifest | None) -> None:
        owners: dict[str, Path] = {}
        seen: set[Path] = set()
        declaring: list[Path] = []

        def visit(path: Path, name: str) -> None:
            if _absolute(path) in seen:
                return
            seen.add(_absolute(path))
            if owners.setdefault(name, path) != path:
                raise InputError(f"{owners[name]} and {path} would both be the module `{name}`")
            file = self.report.sources.add(str(path), self._text(path))
            items = parser.parse_module(file, self.report) or []
            self.modules.append(ModuleFile(name, items, manifest))
            declaring.append(_absolute(path))
            for declared, child in self._named_files(path, items):
                if _absolute(child) in declaring:
                    chain = map(_module_name, declaring[declaring.index(_absolute(child)) :])
                    cycle = " -> ".join([*chain, declared.text])
                    message = f"modules cannot declare each other in a cycle: {cycle}"
                    help = "remove this line; a module that is already loaded needs only `use`"
                    self.report.error(Code.UNRESOLVED_MODULE, declared.span, message, help=help)
                visit(child, declared.text)
            declaring.pop()

        names = [_module_name(path) for path in paths]
        # `tests/cart.mty` may test `src/cart.mty`, which keeps the name.
        if names and names[0] in names[1:] and _absolute(paths[0]) not in map(_absolute, paths[1:]):
            names[0] = f"{_absolute(paths[0]).parent.name}/{names[0]}"
        for path, name in zip(paths, names, strict=True):
            visit(path, name)

    def file_apart(self, path: Path, manifest: Manifest | None) -> None:
        file = self.report.sources.add(str(path), self._text(path))
        items = parser.parse_module(file, self.report) or []
        if not any(isinstance(each, tree.Impl | tree.Mod) for each in _bare(items)):
            self.modules.append(ModuleFile(str(path), items, manifest, is_apart=True))

    def _named_files(self, path: Path, items: list[tree.Item]) -> list[tuple[tree.Ident, Path]]:
        return [
            (item.name, option)
            for item in _bare(items)
            if isinstance(item, tree.Mod) and item.items is None
            for option in (path.parent / (item.name.text + end) for end in (".mty", "/mod.mty"))
            if _absolute(option) in self.unsaved or os.path.isfile(option)
        ]

    def _text(self, path: Path) -> str:
        text = self.unsaved.get(_absolute(path))
        return _read(path) if text is None else text


def _bare(items: list[tree.Item]) -> list[tree.Item]:
    return [each.item if isinstance(each, tree.Decorated) else each for each in items]


def _module_name(path: Path) -> str:
    return _absolute(path).parent.name if path.name == "mod.mty" else path.stem


def sources_under(folder: Path) -> list[Path]:
    found = []
    for parent, folders, files in os.walk(folder):
        inside = Path(os.path.relpath(parent, _absolute(folder).parent)).parts
        skipped = () if "src" in inside or "tests" in inside else _SKIPPED_FOLDERS
        folders[:] = [name for name in folders if name not in skipped and name[0] != "."]
        found += [Path(parent, name) for name in files if name.endswith(".mty") and name[0] != "."]
    return sorted(found)


def programs_under(folder: Path) -> list[Path]:
    """Files from which `load` reaches all in a folder: one stands for its package's whole `src`."""
    programs: dict[Path, Path] = {}
    for path in sources_under(folder):
        root = package_root(path)
        is_shared = root and _absolute(path).is_relative_to(root / "src")
        programs.setdefault(root if root and is_shared else _absolute(path), path)
    return list(programs.values())


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(
                min(os.fstat(file.fileno()).st_size or MAX_SOURCE_BYTES, MAX_SOURCE_BYTES) + 1
            )
        if len(content) > MAX_SOURCE_BYTES:
            raise InputError(
                f"failed to read {path}: it is larger than {MAX_SOURCE_BYTES >> 20} MiB"
            )
        return content.decode("utf-8")
    except OSError as error:
        raise InputError(f"failed to read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        reason = f"line {line} is not valid UTF-8; save the file as UTF-8"
        raise InputError(f"failed to read {path}: {reason}") from None
