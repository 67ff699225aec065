#!/usr/bin/env bash
# Installs the gym of this action's own ref, at pinned versions, in an environment that nothing else uses.
set -euo pipefail

root=$(cd "$(dirname "$0")/../../.." && pwd)
# Always with logfire, since its token may be in a .env file that only the gym reads.
extras=$(tr -s ', \n' ',' <<<"logfire $GYM_EXTRAS" | sed 's/^,//; s/,$//')
home="$RUNNER_TEMP/gym-$(printf '%s\n' "$root" "$PWD" "$extras" "$GYM_INSTALL" | cksum | cut -d ' ' -f 1)"

refuse() {
  echo "::error title=Gym%3A Could not install::$1"
  exit 2
}

find_python() {
  for python in python3 python3.13 python3.12 python3.11; do
    if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then return; fi
  done
  refuse "The gym needs Python 3.11 or later on PATH. Add a setup-python step before this one."
}

if [ ! -e "$home/ready" ]; then
  [ "${RUNNER_OS:-}" != Windows ] || refuse "The action runs on Linux and macOS."
  [[ "$extras" =~ ^[a-z0-9,-]*$ ]] || refuse "The input 'extras' takes names, such as voice, livekit."
  find_python
  "$python" -I -m venv --clear "$home"
  "$home/bin/python" -I -m pip install --quiet --disable-pip-version-check --constraint "$root/constraints.txt" uv
  install=("$home/bin/uv" pip install --quiet --no-config --python "$home/bin/python")
  (cd "$root" && "${install[@]}" --constraints constraints.txt --build-constraints constraints.txt ".[$extras]")
  if [ -n "$GYM_INSTALL" ]; then
    "${install[@]}" --requirements - <<<"$GYM_INSTALL"
  fi
  touch "$home/ready"
fi
echo "python=$home/bin/python" >>"$GITHUB_OUTPUT"
