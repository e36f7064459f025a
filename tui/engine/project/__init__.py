"""What the user and the project ask for: options, `gpulens.toml`, and which files are inputs."""
