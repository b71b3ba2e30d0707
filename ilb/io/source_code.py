"""Hashes of code and files, for the keys of stored results. Comments, docstrings and layout play no part."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path

import ilb
from ilb.io.cache import sha256_of

_ILB_ROOT = Path(ilb.__file__).resolve().parents[1]
_LIBRARIES = [Path(sysconfig.get_path(kind)).resolve() for kind in ("purelib", "platlib", "stdlib")]
# Packages that do no arithmetic, so that upgrading them outdates nothing.
_PLUMBING = (
    "ilb",
    "cloudpickle",
    "filelock",
    "joblib",
    "omegaconf",
    "pooch",
    "pydantic",
    "threadpoolctl",
    "tqdm",
)


@cache
def code_hash(module: str) -> str:
    """Of the module and all that it imports of its own package, of ilb and of the user's files."""
    hashes = sorted(_read(path)[0] for path in source_files(module))
    return hashlib.sha256("".join(hashes).encode()).hexdigest()[:16]


@cache
def file_hash(path: str) -> str:
    """Empty if the text names no file."""
    with suppress(OSError, RuntimeError):
        if (file := Path(path).expanduser()).is_file():
            return sha256_of(file)[:16]
    return ""


@cache
def package_versions(module: str) -> dict[str, str]:
    """Of the installed packages that the files of `code_hash` import."""
    imports = {name for path in source_files(module) for level, name in _read(path)[1] if not level}
    names = {name.partition(".")[0] for name in (module, *imports)}.difference(
        sys.stdlib_module_names, _PLUMBING
    )
    return {name: version for name in sorted(names) if (version := _version(name))}


@cache
def _version(package: str) -> str:
    if _own_root(package, Path()):
        return ""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version("scikit-learn" if package == "sklearn" else package)
    # This reads every installed package's list of files, so it comes last.
    return " ".join(map(metadata.version, metadata.packages_distributions().get(package, ())))


def syntax_hash(tree: ast.AST) -> str:
    """Unlike `ast.dump`, it leaves out docstrings, and the empty fields that a newer Python adds."""
    nodes: list[object] = [tree]
    words = []
    for node in nodes:
        if isinstance(node, ast.Constant):
            words.append(f"Constant {node.value!a}")
        elif isinstance(node, ast.AST):
            fields = sorted((name, _children(node, value)) for name, value in ast.iter_fields(node) if value)
            words.append(" ".join([type(node).__name__, *(f"{name}:{len(v)}" for name, v in fields if v)]))
            nodes += [child for _, children in fields for child in children]
        else:
            words.append(ascii(node))
    return hashlib.sha256("\n".join(words).encode()).hexdigest()


def _children(parent: ast.AST, field: object) -> list[object]:
    def idle(node: object) -> bool:
        if isinstance(parent, ast.JoinedStr):
            # Python 3.12 puts empty strings into some f-strings.
            return isinstance(node, ast.Constant) and not node.value
        # A docstring may take the place of `pass` or `...`.
        return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and type(node.value) is ast.Constant)

    return [node for node in field if not idle(node)] if isinstance(field, list) else [field]


def reread_sources() -> None:
    """A notebook's next workers load the files as they are now, so their hashes must follow."""
    for cached in (code_hash, file_hash, package_versions, _version, _imported, _read):
        cached.cache_clear()


def is_installed(root: Path) -> bool:
    return root in _LIBRARIES or root.name in ("site-packages", "dist-packages")


def source_files(module: str) -> dict[Path, Path]:
    """The files that `code_hash` covers, each with the folder that it is imported from."""
    file = getattr(sys.modules.get(module) or import_module(module), "__file__", None)
    if file is None:
        return {}
    path = Path(file).resolve()
    found = {path: path.parents[module.count(".") + (path.stem == "__init__")]}
    waiting = [path]
    for path in waiting:
        new = {file: root for file, root in _imported(path, found[path]).items() if file not in found}
        found |= new
        waiting += new
    return found


@cache
def _imported(path: Path, root: Path) -> dict[Path, Path]:
    package = path.relative_to(root).parts[0]
    found: dict[Path, Path] = {}
    for level, name in _read(path)[1]:
        top, home = name.partition(".")[0], root
        if level:
            start = path.parents[level - 1]
        elif top == "ilb":
            # ilb's own __init__.py is only a list of names.
            start, home, name = _ILB_ROOT, _ILB_ROOT, ilb._HOMES.get(name.removeprefix("ilb."), name)
        elif top == package:
            start = root
        elif package != "ilb" and (own := _own_root(top, root)):
            start = home = own
        else:
            continue
        base = start.joinpath(*name.split("."))
        files = (base.with_name(f"{base.name}.py"), base / "__init__.py")
        found |= {file: home for file in files if name != "ilb" and file.is_file()}
    return found


def _own_root(package: str, beside: Path) -> Path | None:
    """The folder from which a package of the user's own would be imported. This imports nothing."""
    if is_installed(beside) or package == "__main__" or package in sys.stdlib_module_names:
        return None
    with suppress(ValueError):
        spec = find_spec(package)
        if spec and (place := next(iter(spec.submodule_search_locations or ()), spec.origin)):
            root = Path(place).resolve().parent
            return None if is_installed(root) else root
    return beside


@cache
def _read(path: Path) -> tuple[str, list[tuple[int, str]]]:
    """A file's hash and its imports. A compiled module has only its bytes."""
    if path.suffix != ".py":
        return hashlib.sha256(path.read_bytes()).hexdigest(), []
    tree = ast.parse(path.read_bytes(), path)
    return syntax_hash(tree), list(_imports(tree))


def _imports(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Each name that may be a module, with the number of its leading dots."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            # `import a.b` gives access to `a` too.
            yield from ((0, name) for alias in node.names for name in (alias.name, alias.name.split(".")[0]))
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "ilb":
            yield 0, f"ilb.{node.attr}"
        elif isinstance(node, ast.ImportFrom):
            parent = f"{node.module}." if node.module else ""
            yield node.level, node.module or ""
            yield from ((node.level, parent + alias.name) for alias in node.names)
