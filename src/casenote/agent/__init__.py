"""The planner, the executor and the judge. Import each module by its own name: `runs` loads no library."""
