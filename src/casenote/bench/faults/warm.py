"""Imported only by the process that writers are forked from, which can be given modules but no function to run."""

from casenote.bench.faults.writer import rehearse

rehearse()
