"""A script that mounts overlays for a bubblewrap that cannot, and then becomes that bubblewrap.

usage: mount.py [FOLDER OPTIONS]... -- COMMAND...

Each overlay is mounted on FOLDER/merged, and the paths in its options are relative to FOLDER.
"""

import ctypes
import os
import sys


def main(arguments: list[str]) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    while arguments[0] != "--":
        folder, options, *arguments = arguments
        os.chdir(folder)
        if libc.mount(b"overlay", b"merged", b"overlay", ctypes.c_ulong(0), options.encode()):
            sys.exit(f"cannot mount an overlay: {os.strerror(ctypes.get_errno())}")
    os.execv(arguments[1], arguments[1:])


if __name__ == "__main__":
    main(sys.argv[1:])
