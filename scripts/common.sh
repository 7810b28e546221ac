# shellcheck shell=bash
# Sourced by the other scripts: goes to the project's root, and puts the downloaded tools on the path.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
downloads=${XDG_CACHE_HOME:-$HOME/.cache}/cudnn-explain
export PATH=$downloads/venv/bin:$PATH

apt_install() {
  local missing=() as_root=()
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  echo "Installing ${missing[*]}"
  # apt fails where another runs, so installations take turns.
  flock --close /etc/apt "${as_root[@]}" apt-get update -qq
  flock --close /etc/apt "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

pip_install() { flock "$downloads" pip install --quiet "$@"; }

configure() {
  local generator=(-G Ninja)
  [ ! -e "$1/CMakeCache.txt" ] || generator=()
  cmake -S . -B "$1" "${generator[@]}" --log-level=WARNING "${@:2}"
}
