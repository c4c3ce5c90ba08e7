#!/bin/bash
#SBATCH --job-name=slrq-study
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00
#SBATCH --output=study-%j.log
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
#SBATCH --requeue

set -e
cd /project

# Apptainer passes TMPDIR in but does not bind it, and only the node knows where it is.
scratch=()
if [[ ${TMPDIR:-} == /* && -d $TMPDIR ]]; then
    quoted=${TMPDIR//\"/\"\"}
    scratch=(--mount "type=bind,\"src=$quoted\",\"dst=$quoted\"")
    export APPTAINERENV_TMPDIR=$TMPDIR
fi

apptainer exec --nv \
    "${scratch[@]}" \
    --mount 'type=bind,"src=/project","dst=/project"' \
    --pwd /project /project/dist/slrq-train.sif \
    slrq study \
    --out=s \
    --test=field \
    --recipe=paper \
    --draws=3 \
    --shots=10 \
    --seed=0 \
    --device=cuda \
    -- photos &
child=$!

# Near the time limit Slurm sends USR1: pass it on, let slrq save, and queue this job again.
# On pre-emption Slurm sends TERM to every process, and requeues the job itself.
out_of_time=
trap 'out_of_time=yes; kill -USR1 "$child" || true' USR1
trap : TERM
while kill -0 "$child" 2>/dev/null; do wait "$child" || true; done
status=0
wait "$child" || status=$?
if [[ $out_of_time && $status != 0 && ${SLURM_RESTART_COUNT:-0} -lt 50 ]]; then
    job=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
    scontrol requeue "${job:-$SLURM_JOB_ID}"
fi
exit "$status"
