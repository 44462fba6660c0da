"""The command line, which parses, calls a job and prints.

`jobs` loads each command's code on demand, so that `--help` starts at once.
"""
