"""What the rivals that learn from square roots share, as learners of the evaluation loop."""

from msimg_cli.evaluation.learner import Fit, Member
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.steps.chain import Preparation
from msimg_cli.steps.features import prepare
from msimg_cli.training.matrices import as_matrix


class OnRoots:
    """A rival adds a `name`, and `fitted(matrix, targets, seed)`, which returns its classifier."""

    def fold_workers(self, dataset):
        return "none", None

    def check(self, dataset):
        """It takes any spectra or table."""

    def fit(self, task):
        preparation = Preparation.fit("root", task.training, RepresentationOptions())
        matrix, targets = as_matrix(prepare(preparation, task.training)), task.training.targets(task.classes)
        return Fit([Member(preparation, self.fitted(matrix, targets, task.seed))])
