"""`python -m sennit` is the `sennit` command."""

from _sennit_command import main

main()
