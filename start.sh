#!/bin/sh
# Runs Pleach from this folder, with any arguments. The first start installs it into .runtime/.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
runtime=$here/.runtime
wanted=$({ echo "$here"; cat "$here/pyproject.toml" "$here/requirements.txt"; } | cksum)

find_python() {
  for name in python3 python3.14 python3.13 python3.12 python3.11; do
    if "$name" -c 'import sys, ensurepip, venv; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$name"
      return
    fi
  done
  return 1
}

install() {
  echo "Installing Pleach into $runtime"
  if python=$(find_python); then
    "$python" -m venv --clear "$runtime"
    "$runtime/bin/pip" install --quiet --disable-pip-version-check -r "$here/requirements.txt" -e "$here"
  elif command -v uv > /dev/null; then
    uv venv --quiet --clear --python '>=3.11' "$runtime"
    uv pip install --quiet --python "$runtime" -r "$here/requirements.txt" -e "$here"
  else
    echo "error: Pleach needs Python 3.11 or later, with its venv module"
    echo "  hint: install that (on Debian, python3-venv), or install uv, and start again"
    exit 2
  fi
  echo "$wanted" > "$runtime/.installed"
  echo "To have \`pleach\` on your PATH: ln -s '$runtime/bin/pleach' ~/.local/bin/"
  command -v bwrap > /dev/null || echo "The sandbox needs bubblewrap: apt install bubblewrap"
  echo
}

[ "$(cat "$runtime/.installed" 2>/dev/null)" = "$wanted" ] || install >&2
exec "$runtime/bin/pleach" "$@"
