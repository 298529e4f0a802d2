"""Memory's methods for upkeep."""

from casenote.memory.notes import NoteMethods


class UpkeepMethods(NoteMethods):
    pass
