"""Apptainer images and Slurm jobs that call the other commands."""
