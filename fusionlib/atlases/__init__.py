"""The bundled atlases, and matching an atlas to the data's columns."""
