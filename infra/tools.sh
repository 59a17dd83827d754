#!/usr/bin/env bash
# Prints the folder with the programs that check the deployment files. `tools.sh install` first puts them there.
# Kubernetes and Compose come from conda-forge, through micromamba. promtool is only in Debian's packages.
set -euo pipefail

packages=(kubernetes-server=1.34 kubernetes-client=1.34 etcd=3.4 docker-compose=5 prometheus=2)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/firedamp
tools=$cache/tools-$(cksum <<<"${packages[*]}" | cut -d' ' -f1)

install() {
  if ! command -v micromamba >/dev/null || ! command -v apt-get >/dev/null; then
    echo "Checking the deployment files needs Debian and micromamba."
    exit 1
  fi
  echo "Installing Kubernetes, Compose and Prometheus in $tools (about 0.8 GB), and updating apt's lists."
  rm -rf "$tools"
  micromamba create --yes --quiet --prefix "$tools" --channel conda-forge "${packages[@]}"
  cd "$tools"
  [[ $EUID != 0 ]] || apt-get update -qq
  # Unpacked and not installed, which would start a server. From Debian 13 on, promtool is a package of its own.
  apt-get download -qq promtool 2>/dev/null || apt-get download -qq -o APT::Sandbox::User=root prometheus
  dpkg-deb --fsys-tarfile prom*.deb | tar --extract --strip-components=2 ./usr/bin/promtool
  rm prom*.deb
  touch installed
}

if [[ ${1:-} == install ]]; then
  mkdir -p "$cache"
  exec 9>"$cache/tools.lock" && flock 9
  [[ -e $tools/installed ]] || install >&2
elif [[ ! -e $tools/installed ]]; then
  echo "Kubernetes, Compose and Prometheus are not installed. Run: infra/tools.sh install" >&2
  exit 1
fi
echo "$tools/bin"
