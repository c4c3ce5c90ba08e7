#!/bin/bash
#SBATCH --job-name=slrq-diagnose
#SBATCH --cpus-per-task=4
#SBATCH --mem=4G
#SBATCH --time=02:00:00
#SBATCH --array=0-1
#SBATCH --output=diagnose-%A_%a.log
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

apptainer exec \
    "${scratch[@]}" \
    --mount 'type=bind,"src=/project","dst=/project"' \
    --pwd /project /project/dist/slrq-infer.sif \
    slrq diagnose \
    --shard="${SLURM_ARRAY_TASK_ID}/2" \
    --out=r.csv.job/RUN/"${SLURM_ARRAY_TASK_ID}.csv" \
    --coverage=0.9 \
    --review-below=0.7 \
    --exif \
    -- m.slrq field &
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

#!/bin/bash
#SBATCH --job-name=slrq-merge
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --time=02:00:00
#SBATCH --output=merge-%j.log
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

apptainer exec \
    "${scratch[@]}" \
    --mount 'type=bind,"src=/project","dst=/project"' \
    --pwd /project /project/dist/slrq-infer.sif \
    slrq merge \
    --out=r.csv \
    -- r.csv.job/RUN/0.csv r.csv.job/RUN/1.csv &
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
