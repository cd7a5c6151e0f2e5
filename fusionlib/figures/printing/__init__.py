"""The plotly figures, redrawn by matplotlib for a journal, which needs no browser."""
