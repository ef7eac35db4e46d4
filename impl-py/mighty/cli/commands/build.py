"""Compile a program to an executable, an object file or WebAssembly."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

from mighty import driver, project
from mighty.cli import reporting
from mighty.codegen.errors import BuildError
from mighty.diagnostics.report import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "path",
        type=Path,
        nargs="?",
        default=Path(),
        metavar="PATH",
        help="a .mty file or a package; default: the package around the working directory",
    )
    add("--target", default="native", metavar="TARGET", help="native (default) or wasm32-wasi")
    effort = parser.add_mutually_exclusive_group()
    effort.add_argument("--release", action="store_true", help="optimise fully")
    effort.add_argument("--debug", action="store_true", help="optimise lightly (default)")
    add("--out-dir", type=Path, metavar="DIR", help="default: target")
    add("--emit", choices=("obj", "llvm"), help="stop at the native object file, or at LLVM text")
    add("--no-component", action="store_true", help="for wasm: a WASI preview 1 module")
    add("--wasi", choices=("p1", "p2"), help="for wasm: p1 is the same as --no-component")
    add(
        "--wit",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="for a component: a WIT file with its world; may be repeated",
    )
    add("--world", metavar="NAME", help="for a component: which world of the WIT files")


def execute(options: argparse.Namespace) -> int:
    try:
        _check_options(options)
        source, usual_folder = _source_and_folder(options.path)
        outputs = [
            (options.out_dir or usual_folder) / name for name in _names(options, source.stem)
        ]
        _remove_stale(outputs, source)
        return reporting.with_program(source, partial(_build, options, outputs))
    except BuildError as error:
        print(f"build error: {error}", file=sys.stderr)
        return reporting.CANNOT_START


def _is_module(options: argparse.Namespace) -> bool:
    return bool(options.no_component or options.wasi == "p1")


def _check_options(options: argparse.Namespace) -> None:
    is_native, has_world = options.target == "native", options.wit or options.world
    if not is_native and options.target != "wasm32-wasi":
        raise BuildError(
            f"the target `{options.target}` is not supported; use native or wasm32-wasi"
        )
    if is_native and (options.no_component or options.wasi or has_world):
        raise BuildError("--no-component, --wasi, --wit and --world need --target wasm32-wasi")
    if not is_native and options.emit == "obj":
        raise BuildError("--emit obj needs --target native; --no-component gives a core module")
    if _is_module(options) and (has_world or options.wasi == "p2"):
        raise BuildError("--wit, --world and --wasi p2 need a component")


def _source_and_folder(path: Path) -> tuple[Path, Path]:
    if not path.is_dir():
        return path, Path("target")
    root = project.package_root(path)
    if root is None:
        raise InputError(f"{path.absolute()} is in no package; name a .mty file")
    root = Path(os.path.relpath(root))
    main, library = root / "src" / "main.mty", root / "src" / "lib.mty"
    return library if library.is_file() and not main.is_file() else main, root / "target"


def _names(options: argparse.Namespace, stem: str) -> list[str]:
    if options.emit:
        return [stem + {"obj": ".o", "llvm": ".ll"}[options.emit]]
    return [f"{stem}.o", stem] if options.target == "native" else [f"{stem}.wasm"]


def _remove_stale(outputs: list[Path], source: Path) -> None:
    """Before anything can fail, so that no older output passes for this build's."""
    if not source.is_file():
        return
    if blocking := next((each for each in outputs[0].parents if each.is_file()), None):
        raise BuildError(f"{blocking} is a file; choose another --out-dir")
    for output in outputs:
        if output.is_dir() or (output.exists() and output.samefile(source)):
            what = "a folder" if output.is_dir() else "the source itself"
            raise BuildError(f"{output} is {what}; choose another --out-dir")
    for output in outputs:
        output.unlink(missing_ok=True)


def _shown_paths(checked: driver.Checked) -> dict[str, str]:
    """From the package's or the file's folder, so that no output depends on where `build` ran."""
    manifest, library = checked.package.manifest, checked.package.library
    assert library
    own = checked.report.sources.files[len(library.report.sources.files) :]
    root = manifest.root if manifest else checked.path.parent
    return {each.path: os.path.relpath(each.path, root) for each in own}


def _build(options: argparse.Namespace, outputs: list[Path], checked: driver.Checked) -> int:
    import tempfile

    from mighty.codegen import linking, products

    source = products.Source(checked.package, driver.find_main(checked), _shown_paths(checked))
    as_text, libraries = options.emit == "llvm", linking.Libraries()
    if options.target == "native":
        content, libraries = products.native_object(
            source, release=options.release, as_text=as_text
        )
    elif _is_module(options):
        content = products.module(source, as_text=as_text)
    else:
        content = products.component(source, options.wit, options.world, as_text=as_text)
    outputs = outputs if source.main else outputs[:1]
    outputs[0].parent.mkdir(parents=True, exist_ok=True)
    # Written aside and renamed, so that a failure leaves nothing half made.
    with tempfile.TemporaryDirectory(dir=outputs[0].parent, prefix=".") as aside:
        made = [Path(aside, output.name).absolute() for output in outputs]
        made[0].write_bytes(content)
        for executable in made[1:]:
            linking.link([str(made[0])], executable, libraries)
        for file, output in zip(made, outputs, strict=True):
            file.replace(output)
    print("wrote object" if outputs[-1].suffix == ".o" else "wrote", outputs[-1])
    return 0
