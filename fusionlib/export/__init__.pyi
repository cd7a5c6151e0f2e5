from .composed import main_figure as main_figure
from .drawings import PrintFigure as PrintFigure
from .folder import write_results as write_results
from .saving import load_model as load_model
from .saving import load_study as load_study
from .saving import save_model as save_model
from .saving import save_study as save_study
