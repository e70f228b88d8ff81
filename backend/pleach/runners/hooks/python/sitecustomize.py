"""Python imports this as it starts, from PYTHONPATH. Any version must be able to parse it."""

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_IS_WANTED = sys.version_info[:2] > (3, 7) and "PLEACH_PROBE" in os.environ

if _IS_WANTED:
    import pleach_hook

sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _HERE]

# This file hides any other of its name, which has to run all the same.
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
    if _IS_WANTED:
        pleach_hook.install()
