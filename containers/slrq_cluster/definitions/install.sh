#!/bin/sh
# Runs inside an image that is being built: installs the pinned packages and slrq on its Python.
set -eu
export DEBIAN_FRONTEND=noninteractive
apt="apt-get -qq -o APT::Sandbox::User=root -o Dpkg::Use-Pty=0"

$apt update
$apt install --no-install-recommends ca-certificates tcc >/dev/null
# The base has no bytecode, and a read-only image would compile it again at every start.
stdlib=$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
python3 -m compileall -q -x '/(site-packages|test|idlelib|tkinter|turtledemo)/' "$stdlib"
python3 -m venv /opt/slrq
pip="/opt/slrq/bin/python -m pip --no-cache-dir --disable-pip-version-check"
$pip install --quiet --no-deps --only-binary :all: -r /opt/build/pins.txt /opt/build/slrq-*.whl
$pip check
ln -s /opt/slrq/bin/slrq /usr/local/bin/slrq

# What slrq never uses is left out. Triton serves only torch.compile.
$pip uninstall --quiet --quiet --yes triton pip
packages=$(echo /opt/slrq/lib/python3*/site-packages)
x265=$(ls "$packages"/pillow_heif.libs/libx265-*)
tcc -shared -nostdlib -DAPI_GET="x265_api_get_${x265##*.}" -o "$x265" /opt/build/no_x265.c
rm -rf "$packages"/torch/include "$packages"/nvidia/*/include "$packages"/nvidia/*/lib/*.a
find /opt/slrq -depth -type d -name tests -path '*/numpy/*' -exec rm -r {} +

$apt purge tcc >/dev/null
$apt clean
rm -rf /opt/build /var/lib/apt/lists/* /usr/share/man/* /usr/share/locale/* /var/cache/apt/*.bin
find /usr/share/doc -type f ! -name copyright -delete
