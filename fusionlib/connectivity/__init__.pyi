from .edges import as_matrix as as_matrix
from .edges import edge_ends as edge_ends
from .edges import edge_features as edge_features
from .views import VIEWS as VIEWS
from .views import View as View
from .views import compute_view as compute_view
