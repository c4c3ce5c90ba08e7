# Sourced as root on Debian: installs Apptainer and Slurm, starts a one-node cluster on loopback,
# and sets up unprivileged builds for a machine that can reach no image registry.

work=/var/tmp/slrq-ci
mkdir -p "$work"/{state,spool,trust}

if ! command -v slurmd >/dev/null || ! command -v debootstrap >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        slurm-wlm munge debootstrap >/dev/null
fi
[ -x "$work/apptainer/bin/apptainer" ] ||
    micromamba create -q -y -p "$work/apptainer" -c conda-forge apptainer
export PATH=$PATH:$work/apptainer/bin APPTAINER_NO_PRIVS=1

# Like Docker's Python image, on which the images are built elsewhere: Debian, with a newer Python.
python_version=$(cat .python-version)
base=$work/base-$python_version.sif
if [ ! -f "$base" ]; then
    rm -rf "$work/python"
    micromamba create -q -y -p "$work/python" --relocate-prefix /opt/python --no-pyc \
        -c conda-forge "python=$python_version"
    (
        cd "$work/python"  # as slim as Docker's
        rm -rf include share conda-meta lib/{*.a,libpython*,*tcl*,tk*,libtk*,libstdc++*}
        strip --strip-debug "bin/python$python_version" lib/python"$python_version"/lib-dynload/*.so
    )
    apt-get update -qq
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | head -1)
    cat >"$work/base.def" <<DEFINITION
Bootstrap: debootstrap
OSVersion: bookworm
MirrorURL: ${mirror:?apt has no Debian 12 mirror}

%setup
    find "\$APPTAINER_ROOTFS/dev" -mindepth 1 -delete
    cp -a "$work/python" "\$APPTAINER_ROOTFS/opt/python"
    ln -s /opt/python/bin/python3 "\$APPTAINER_ROOTFS/usr/local/bin/python3"
    chown -hR 0:0 "\$APPTAINER_ROOTFS"
DEFINITION
    env -u APPTAINER_NO_PRIVS apptainer --quiet build "$base" "$work/base.def" >/dev/null
fi

# The machine's certificates are lent to the build, and do not stay in an image.
cp "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" "$work/trust/ca.crt"
export SLRQ_BUILD_OPTIONS="--build-arg BOOTSTRAP=localimage --build-arg BASE=$base --bind $work/trust:/mnt"
build_image() {
    local lent=(APPTAINERENV_{PIP_CERT,SSL_CERT_FILE,REQUESTS_CA_BUNDLE}=/mnt/ca.crt) name
    for name in $(compgen -e HF_HUB_ || true); do lent+=("APPTAINERENV_$name=${!name}"); done
    env -u APPTAINER_NO_PRIVS "${lent[@]}" unshare -r make "$@"
}

export SLURM_CONF=$work/slurm.conf
cat >"$SLURM_CONF" <<CONFIGURATION
ClusterName=ci
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000 Gres=gpu:l40s:1
PartitionName=main Nodes=ALL Default=YES State=UP
CONFIGURATION
echo "Name=gpu Type=l40s File=/dev/null" >"$work/gres.conf"

start_cluster() {
    stop_cluster
    rm -rf "$work"/state/* "$work"/spool/* "$work"/munge.*
    mungekey --create --keyfile "$work/munge.key"
    munged --force --key-file "$work/munge.key" --socket "$work/munge.socket" \
        --pid-file "$work/munge.pid" --log-file "$work/munge.log" --seed-file "$work/munge.seed"
    slurmctld -c
    slurmd -c
    for _ in $(seq 60); do
        [ "$(sinfo -h -o %t)" = idle ] && return
        sleep 1
    done
    tail "$work"/slurm*.log
    return 1
}

stop_cluster() {
    local name pid
    for name in slurmd slurmctld munge; do
        pid=$(cat "$work/$name.pid" 2>/dev/null) || continue
        grep -qs "^$name" "/proc/$pid/comm" && kill "$pid" && timeout 10 tail --pid="$pid" -f /dev/null
        rm -f "$work/$name.pid"
    done || true
}
