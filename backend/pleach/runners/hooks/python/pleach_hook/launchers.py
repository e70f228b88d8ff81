"""tox and nox choose the variables of the commands that they start, so this puts ours back."""

import os
import subprocess
from functools import wraps

_HOOK = os.path.dirname(os.path.dirname(__file__))


def patch(_):
    start = subprocess.Popen.__init__

    @wraps(start)
    def start_with_hook(*args, **kwargs):
        if (env := kwargs.get("env")) and "PLEACH_PROBE" in os.environ:
            path = os.pathsep.join(filter(None, [_HOOK, env.get("PYTHONPATH")]))
            kwargs["env"] = {**env, "PYTHONPATH": path, "PLEACH_PROBE": os.environ["PLEACH_PROBE"]}
        start(*args, **kwargs)

    subprocess.Popen.__init__ = start_with_hook
