#!/usr/bin/env bash
# Installs or upgrades Firedamp from this folder, with no network. It starts nothing, and keeps settings and data.
#   install.sh [ROOT]    ROOT, to try it out, is a folder to install under instead of /
set -euo pipefail
umask 022

fail() {
  echo "$*" >&2
  exit 1
}

root=$(realpath --canonicalize-missing "${1:-/}")
root=${root%/}
cd "$(dirname "$0")"
sha256sum --check --quiet SHA256SUMS || fail "The bundle is damaged. Copy it again."
[[ $EUID == 0 ]] || fail "Run this as root."
for program in openssl systemd-sysusers; do
  command -v $program >/dev/null || fail "This computer lacks $program."
done
# The system's own: the service cannot read one that lives in somebody's home.
python=$(PATH=/usr/local/bin:/usr/bin command -v "python$(<python-version)") ||
  fail "This bundle needs Python $(<python-version). Install that, or build a bundle with this computer's PYTHON_VERSION."

# Each release has a folder of its own, so a failed upgrade leaves the running one whole.
release=$(basename wheels/firedamp-*.whl | cut -d- -f2)-$(sha256sum SHA256SUMS | cut -c1-8)
home=$root/opt/firedamp settings=$root/etc/firedamp
if [[ ! -e $home/$release/installed ]]; then
  uv=(./uv --quiet --offline --no-cache --no-config)
  "${uv[@]}" venv --clear --python "$python" "$home/$release"
  "${uv[@]}" pip install --python "$home/$release" --no-index --compile-bytecode wheels/*.whl
  touch "$home/$release/installed"
fi

mkdir -p "$settings" "$root/etc/systemd/system" "$root/etc/sysusers.d" "$root/usr/local/bin"
echo 'u firedamp - Firedamp /var/lib/firedamp' >"$root/etc/sysusers.d/firedamp.conf"
systemd-sysusers --root "$root/" firedamp.conf
[[ -e $settings/environment ]] || install -m 600 /dev/null "$settings/environment"
# Apart from the data folder, so that a copy of that folder gives away no destination's password.
# A key that `firedamp run` has made for itself stays in use.
if ! grep -q '^FIREDAMP_SECRET_KEY=' "$settings/environment" && [[ ! -e $root/var/lib/firedamp/secret.key ]]; then
  chmod 600 "$settings/environment"
  printf '\nFIREDAMP_SECRET_KEY=%s\n' "$(openssl rand -hex 32)" >>"$settings/environment"
fi
if [[ ! -e $settings/key.pem ]]; then
  names="DNS:$HOSTNAME,DNS:localhost,IP:127.0.0.1"
  for address in $(hostname -I); do names+=",IP:$address"; done
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 -subj /CN=Firedamp \
    -addext "subjectAltName=$names" -addext basicConstraints=critical,CA:false -addext extendedKeyUsage=serverAuth \
    -keyout "$settings/key.pem" -out "$settings/certificate.pem"
fi
install -m 644 firedamp.service "$root/etc/systemd/system/"
ln -sfn "$release" "$home/current"
ln -sfn "$home/current/bin/firedamp" "$root/usr/local/bin/firedamp"

cat <<END
Firedamp $release is installed. With your site file at $settings/site.yaml, start it:
  systemctl daemon-reload && systemctl enable firedamp && systemctl restart firedamp
The console is then at https://$HOSTNAME:8443, and the first password in $root/var/lib/firedamp/first-sign-in.txt.
END
