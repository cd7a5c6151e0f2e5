"""Home: what is this?"""

from fusionlib.dashboard.shell import open_page

workspace = open_page("Home", "What is this?")
