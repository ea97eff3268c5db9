"""M3Rec's datasets and model inputs."""
