from .bundled import ATLASES as ATLASES
from .bundled import Atlas as Atlas
