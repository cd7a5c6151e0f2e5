from .classifier_edges import edge_table as edge_table
from .classifier_edges import region_table as region_table
