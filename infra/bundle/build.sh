#!/usr/bin/env bash
# Packs Firedamp with all that it needs but Python, for a Linux computer with no internet. Prints the file's name.
#   build.sh [FOLDER]    dist by default. PYTHON_VERSION (default 3.11) is that computer's.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
root=$here/../.. bin=$here/../../.venv/bin
out=${1:-dist} python=${PYTHON_VERSION:-3.11} machine=$(uname -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$bin/uv" build --quiet --wheel --python "$bin/python" --no-create-gitignore --out-dir "$work/wheels" "$root"
name=firedamp-$(basename "$work"/wheels/*.whl | cut -d- -f2)-python$python-$machine

# uv comes along as the installer, since Debian's Python has neither pip nor venv.
echo uv | "$bin/uv" pip compile --quiet - "$root/pyproject.toml" --constraint "$root/constraints.txt" \
  --python "$bin/python" --python-version "$python" --no-header --no-annotate >"$work/requirements.txt"
platforms=("--platform=manylinux2014_$machine" --platform=manylinux_2_{17..28}_"$machine") # any Linux from 2018 on
"$bin/pip" download --quiet --no-deps --only-binary :all: --python-version "$python" "${platforms[@]}" \
  --requirement "$work/requirements.txt" --dest "$work/wheels"
"$bin/python" -m zipfile --extract "$work"/wheels/uv-*.whl "$work/unpacked"
install "$work"/unpacked/uv-*.data/scripts/uv "$work/uv"
rm -r "$work/unpacked" "$work"/wheels/uv-*.whl
sed -i '/^uv==/d' "$work/requirements.txt"

cp -r "$here/install.sh" "$here/firedamp.service" "$root/docs" "$work"
echo "$python" >"$work/python-version"
sums=$(cd "$work" && find . -type f -print0 | sort -z | xargs -0 sha256sum)
echo "$sums" >"$work/SHA256SUMS"
mkdir -p "$out"
# Wheels are compressed already.
tar --create --file "$out/$name.tar" --directory "$work" --transform "s,^\.,$name," --owner 0 --group 0 --mode a+rX .
echo "$out/$name.tar"
