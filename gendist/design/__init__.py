"""From a formula and an untidy table to the numbers that the networks read. Only this folder imports patsy."""

from gendist.design.design import Design
from gendist.design.inputs import Layout, Window
from gendist.design.outliers import wild_cells
from gendist.design.reading import Table, caller_scope, read_arrays, read_formula
from gendist.design.responses import Response
from gendist.design.variables import Variable

__all__ = [
    "Design",
    "Layout",
    "Response",
    "Table",
    "Variable",
    "Window",
    "caller_scope",
    "read_arrays",
    "read_formula",
    "wild_cells",
]
