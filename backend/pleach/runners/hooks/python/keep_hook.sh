# Sourced where a command may set a PYTHONPATH of its own, which would leave the hook out.
# It stands in for the programs that start Python, and for the shell that runs make's recipes.

pleach_shims=$PLEACH_PROBE/python-shims
mkdir "$pleach_shims"
pleach_restore='case $PYTHONPATH in "$PLEACH_PYTHON_HOOK"*) ;; *)
  export PYTHONPATH="$PLEACH_PYTHON_HOOK${PYTHONPATH:+:$PYTHONPATH}" ;; esac'

for pleach_name in python python3 pytest py.test coverage django-admin uv poetry pdm pipenv tox nox; do
  # A shim for a program that is missing would mislead a script that looks for it.
  command -v "$pleach_name" > /dev/null || continue
  printf '%s\n' '#!/bin/sh' "$pleach_restore" '
    rest=:$PATH:
    while case $rest in *":${0%/*}:"*) ;; *) false ;; esac; do
      rest=${rest%%":${0%/*}:"*}:${rest#*":${0%/*}:"}
    done
    rest=${rest#:}
    PATH=${rest%:}
    exec "${0##*/}" "$@"' > "$pleach_shims/$pleach_name"
done

printf '%s\n' '#!/bin/sh' "$pleach_restore" '
  case $#$1$2 in 2-c*PYTHONPATH=*)
    set -- -c "$(printf %s "$2" | sed -E "$PLEACH_PYTHON_SED")" ;;
  esac
  exec /bin/sh "$@"' > "$pleach_shims/make-shell"
# A makefile that names its own shell overrides this.
printf 'SHELL := %s\n' "$pleach_shims/make-shell" > "$PLEACH_PROBE/python.mk"

chmod +x "$pleach_shims"/*
export PATH="$pleach_shims:$PATH"
case $PLEACH_PROBE in *" "*) ;; *) export MAKEFILES="$PLEACH_PROBE/python.mk${MAKEFILES:+ $MAKEFILES}" ;; esac
