from pleach.cli.flags import Place
from pleach.cli.run_flags import Jobs, NoSandbox, RunFlags


def worker(place: Place, jobs: Jobs = None, no_sandbox: NoSandbox = False) -> None:
    """Take steps from runs that use `--executor temporal`."""
    from pleach.cli.terminal import say
    from pleach.integrations.workers.worker_process import serve

    serve(RunFlags(jobs=jobs).options(place, no_sandbox), say)
