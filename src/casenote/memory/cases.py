"""Memory's methods for cases."""

from casenote.memory.notes import NoteMethods


class CaseMethods(NoteMethods):
    pass
