"""Running the command in a process forked from one that has done its imports and nothing else.

That saves half a second a call. ``Project.start`` runs the installed program itself.
"""

import multiprocessing
import multiprocessing.forkserver
import os
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch


@cache
def _context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["warm", "preload"])
    path = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")]))
    with patch.dict(os.environ, PYTHONPATH=path):
        multiprocessing.forkserver.ensure_running()
    return context


def run(arguments, folder, env, given=None):
    """The exit code, standard output and standard error."""
    with TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in ("out", "err")]
        source = os.devnull if given is None else Path(scratch, "in")
        Path(source).write_bytes(given or b"")
        process = _context().Process(target=_main, args=(arguments, folder, env, source, files))
        process.start()
        process.join(120)
        if process.exitcode is None:
            process.kill()
        return process.exitcode, *(file.read_bytes() for file in files)


def _main(arguments, folder, env, source, files):
    from toedac.cli.main import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(source, os.O_RDONLY), 0)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    for descriptor, file in enumerate(files, 1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.argv = ["toedac", *arguments]
    main()
