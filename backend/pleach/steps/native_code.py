"""Tells whether a user's function may write files in a way that Python's audit hooks do not see."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from weakref import WeakKeyDictionary

# These open files in native code, or start processes with no audit event.
_WRITERS = {
    *("catboost", "cv2", "dbm", "deltalake", "duckdb", "faiss", "fiona", "fitz", "h5py", "joblib"),
    *("lancedb", "lightgbm", "lmdb", "lxml", "multiprocessing", "netCDF4", "onnx", "osgeo"),
    *("polars", "pyarrow", "pygit2", "pymupdf", "pyogrio", "rasterio", "safetensors", "shelve"),
    *("soundfile", "tensorflow", "torch", "xgboost", "ProcessPoolExecutor", "to_hdf", "to_netcdf"),
}

_known: WeakKeyDictionary[object, bool] = WeakKeyDictionary()


def writes_unseen(work: object, root: Path) -> bool:
    """Whether it names such a library, itself or through the project's own code."""
    while isinstance(work, (partial, MethodType)):
        work = work.func if isinstance(work, partial) else work.__func__
    function: object = work if isinstance(work, FunctionType) else type(work)
    if (known := _known.get(function)) is None:
        known = _known[function] = _reaches_one(function, root)
    return known


def _reaches_one(function: object, root: Path) -> bool:
    pending, seen = [function], set()
    while pending:
        value = pending.pop()
        if not issubclass(type(value), ModuleType | FunctionType | type):
            value = type(value)
        if id(value) in seen:
            continue
        seen.add(id(value))
        module = str(value.__name__ if isinstance(value, ModuleType) else value.__module__)
        if module.partition(".")[0] in _WRITERS:
            return True
        is_pleachs = module.partition(".")[0] == "pleach"  # Which may lie in the project.
        if is_pleachs or not (module == function.__module__ or _is_in(root, module)):
            continue
        if not isinstance(value, FunctionType):
            pending += vars(value).values()
            continue
        names = {name.partition(".")[0] for name in _names_in(value.__code__)}
        if names & _WRITERS:
            return True
        pending += (value.__globals__[name] for name in names & value.__globals__.keys())
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # It is still empty.
                pending.append(cell.cell_contents)
    return False


def _is_in(root: Path, module: str) -> bool:
    file = str(getattr(sys.modules.get(module), "__file__", ""))
    is_installed = "site-packages" in file or module.partition(".")[0] in sys.stdlib_module_names
    return Path(file).is_relative_to(root) and not is_installed


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
