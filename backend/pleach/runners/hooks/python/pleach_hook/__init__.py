"""Makes pytest, unittest and Django report each test. It runs in the project's Python, from 3.8.

Every Python that a check starts imports this, so all else waits until a runner is imported.
"""

import os
import sys

# By the module that it patches, the hook that does so.
_HOOKS = {
    "_pytest.config": "pytest_plugin",
    "unittest": "unittest_results",
    "django.test.runner": "django_runner",
    "tox.run": "launchers",
    "nox": "launchers",
}


def install():
    # Once a runner has started, PLEACH_PROBE leads elsewhere.
    folder = os.environ.get("PLEACH_PYTHON_PROBE") or os.environ["PLEACH_PROBE"]
    try:
        with open(os.path.join(folder, "request.json"), "rb") as request:
            watches_python = b'.py"' in request.read().rpartition(b'"watched": [')[2]
    except OSError:
        return
    hooks = dict(_HOOKS)
    if "PLEACH_PYTHON_PROBE" in os.environ:  # It may be one of the runner's workers.
        hooks = {name: _HOOKS[name] for name in ("_pytest.config", "django.test.runner")}
    if watches_python:
        _hook("line_coverage").install()
        hooks["coverage"] = "line_coverage"
    for name in hooks.keys() & sys.modules.keys():
        _hook(hooks.pop(name)).patch(sys.modules[name])
    sys.meta_path.insert(0, _AfterImport(hooks))


def _hook(name):
    return __import__(f"{__name__}.{name}", fromlist=[name])


class _AfterImport:
    """A finder that finds nothing itself, but patches some modules once they have been run."""

    def __init__(self, hooks):
        self._hooks = hooks

    def find_spec(self, name, path=None, target=None):
        if name not in self._hooks:
            return None
        others = [each for each in sys.meta_path if each is not self and hasattr(each, "find_spec")]
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if run := spec and getattr(spec.loader, "exec_module", None):

            def exec_module(module):
                run(module)
                if module.__name__ == name and name in self._hooks:
                    # With a version that the hook does not fit, the exit status has to do.
                    try:  # noqa: SIM105
                        _hook(self._hooks.pop(name)).patch(module)
                    except Exception:
                        pass

            spec.loader.exec_module = exec_module
        return spec
