"""The Python API. Each command of the CLI is one method, which is in the file of api/ for its task."""

from evalstore.project.api.cases import CaseMethods
from evalstore.project.api.deciding import DecidingMethods
from evalstore.project.api.grading import GradingMethods
from evalstore.project.api.keeping import KeepingMethods
from evalstore.project.api.looking import LookingMethods
from evalstore.project.api.making import RunMethods


class Project(CaseMethods, RunMethods, GradingMethods, LookingMethods, DecidingMethods, KeepingMethods):
    """Cases, systems and scorers, with a store. Every call reads the files anew, as a new command would."""
