"""What `./dev` runs: environments, the build and the linters."""
