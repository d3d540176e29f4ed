"""Independent jobs, run here, in a process for each local GPU, or through Slurm."""
