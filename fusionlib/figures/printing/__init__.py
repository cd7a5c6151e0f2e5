"""The plotly figures, redrawn by matplotlib for a journal: nothing is laid out twice, and no browser is needed."""
