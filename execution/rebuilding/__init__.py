"""What a checkpoint lacks, made again for a copy of a workspace: its repository and packages."""
