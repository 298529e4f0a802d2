"""The `Memory` facade. Each module here holds one group of its methods."""

from casenote.memory.cases import CaseMethods
from casenote.memory.files import FileMethods
from casenote.memory.maintenance import MaintenanceMethods
from casenote.memory.upkeep import UpkeepMethods


class Memory(CaseMethods, UpkeepMethods, FileMethods, MaintenanceMethods):
    """One scope of a store of notes and cases. Threads and processes can share a store."""
