"""A methods paragraph that says what was run, and the works that it cites."""

import re
from importlib.metadata import version

from fusionlib.connectivity.views import VIEWS
from fusionlib.diagnosis.tuning import INNER_FOLDS
from fusionlib.evaluation.methods import METHODS
from fusionlib.evaluation.runner import DENSE_SELECTION
from fusionlib.study.analysis import Analysis

REFERENCES = {
    "Dadi et al. 2019": "Benchmarking functional connectome-based predictive models for resting-state fMRI. "
    "NeuroImage 192:115-134.",
    "Dosenbach et al. 2010": "Prediction of individual brain maturity using fMRI. Science 329:1358-1361.",
    "Eavani et al. 2015": "Identifying sparse connectivity patterns in the brain using resting-state fMRI. "
    "NeuroImage 105:286-299.",
    "Gan et al. 2020": "Multi-graph fusion for functional neuroimaging biomarker detection. "
    "Proceedings of IJCAI 2020, 580-586. doi:10.24963/ijcai.2020/81.",
    "Haufe et al. 2014": "On the interpretation of weight vectors of linear models in multivariate "
    "neuroimaging. NeuroImage 87:96-110.",
    "Nadeau and Bengio 2003": "Inference for the generalization error. Machine Learning 52:239-281.",
    "Power et al. 2011": "Functional network organization of the human brain. Neuron 72:665-678.",
    "Schaefer et al. 2018": "Local-global parcellation of the human cerebral cortex from intrinsic "
    "functional connectivity MRI. Cerebral Cortex 28:3095-3114.",
    "Seitzman et al. 2020": "A set of functionally-defined brain regions with improved representation of the "
    "subcortex and cerebellum. NeuroImage 206:116290.",
    "Tzourio-Mazoyer et al. 2002": "Automated anatomical labeling of activations in SPM using a macroscopic "
    "anatomical parcellation of the MNI MRI single-subject brain. NeuroImage 15:273-289.",
    "Wu et al. 2019": "Simplifying graph convolutional networks. Proceedings of ICML 97:6861-6871.",
    "Zhang et al. 2017": 'Test-retest reliability of "high-order" functional connectivity in young '
    "healthy adults. Frontiers in Neuroscience 11:439.",
}
_ATLASES = {
    "aal": "AAL atlas (Tzourio-Mazoyer et al. 2002)",
    "schaefer": "Schaefer parcellation (Schaefer et al. 2018)",
    "dosenbach": "Dosenbach set (Dosenbach et al. 2010)",
    "power": "Power set (Power et al. 2011)",
    "seitzman": "Seitzman set (Seitzman et al. 2020)",
}
_RIVALS = {
    "hofc": "Zhang et al. 2017",
    "scp": "Eavani et al. 2015",
    "sgc": "Wu et al. 2019",
    "tangent": "Dadi et al. 2019",
}


def methods_paragraph(analysis: Analysis) -> str:
    return " ".join([*_data(analysis), *_model(analysis), *_validation(analysis)])


def references(text: str) -> list[str]:
    """The works that a text cites."""
    return [f"{work}. {details}" for work, details in REFERENCES.items() if work in text]


def _data(analysis: Analysis) -> list[str]:
    cohort = analysis.cohort
    groups = _listed(
        [
            f"{size} in group {name}" if name.isdigit() else f"{size} {name}"
            for name, size in cohort.group_sizes.items()
        ]
    )
    family = re.fullmatch(r"([a-z]+)[\d-]+", cohort.regions.atlas)
    atlas = f" of the {_ATLASES[family[1]]}" if family and family[1] in _ATLASES else ""
    unit = "subjects" if len(set(cohort.persons)) == cohort.n_subjects else "scans"
    return [
        f"We analysed {'simulated' if cohort.simulated else 'resting-state'} functional connectivity between "
        f"{cohort.n_regions} regions{atlas} in {sum(cohort.group_sizes.values())} {unit} ({groups}) with "
        f"fusionlib {version('fusionlib')}, an implementation of multi-graph fusion (Gan et al. 2020)."
    ]


def _model(analysis: Analysis) -> list[str]:
    settings, model, fusion = analysis.settings, analysis.model, analysis.fusion
    views = _listed([VIEWS[view].description for view in model.views])
    ending = "reached" if fusion.converged else "stopped without reaching"
    classifier = {
        "l1": "An L1-regularised linear support vector machine with the squared hinge loss",
        "l2": "A ridge classifier, with edges scaled, damped and weighted by region on the training subjects,",
    }[settings.classifier]
    grid = settings.estimator.Cs
    choice = (
        f"C was chosen from {len(grid)} values by the AUC of an inner cross-validation "
        f"(up to {INNER_FOLDS} folds), which gave {model.C:.4g} on the whole cohort"
        if settings.C is None
        else f"C was fixed at {model.C:.4g}"
    )
    selection = (
        f"The model selected {(model.weights != 0).sum()} of {len(model.weights):,} edges."
        if settings.estimator.sparse
        else f"Edges were scored by their activation pattern (Haufe et al. 2014), and the {DENSE_SELECTION} "
        "strongest counted as selected."
    )
    return [
        f"For each subject, we fused {views} into one non-negative network with rows that sum to "
        f"{settings.row_mass(analysis.cohort.n_regions):.4g} (α = {settings.alpha:g}, β = {settings.beta:g}, "
        f"k = {settings.neighbours}).",
        f"The solver {ending} a relative step of {settings.tol:g} after {len(fusion.history)} iterations.",
        f"{classifier} was trained on the upper triangle of the symmetrised networks, "
        "with the groups weighted equally.",
        f"{choice}; the threshold lay midway between the groups' mean inner out-of-fold scores.",
        selection,
        f"Edges and regions were ranked by {analysis.ranking}, and group means and Cohen's d were computed "
        "from the Pearson values, not the fused ones.",
    ]


def _validation(analysis: Analysis) -> list[str]:
    evaluation, test, cohort = analysis.evaluation, analysis.permutation, analysis.cohort
    sentences = []
    if evaluation:
        sentences += [
            f"Performance was estimated by nested cross-validation ({evaluation.description}), "
            "with fusion and tuning repeated in every fold without the test subjects' labels"
            + (
                ", and all scans of a person on one side."
                if len(set(cohort.persons)) < cohort.n_subjects
                else "."
            ),
            "Intervals are 95% corrected resampled t intervals (Nadeau and Bengio 2003), "
            "widened where the sample size alone implies a wider one.",
        ]
        others = [
            METHODS[name].title + (f" ({_RIVALS[name]})" if name in _RIVALS else "")
            for name in evaluation.methods
            if name != analysis.settings.preset
        ]
        sentences += [f"The same folds were used for: {'; '.join(others)}."] * bool(others)
    if sites := analysis.study.site_evaluation:
        sentences.append(
            f"Performance was also estimated with each of {len(sites.roles)} sites left out in turn."
        )
    if test:
        sentences.append(
            f"The AUC of one {test.folds}-fold cross-validation was tested against {len(test.null_aucs)} "
            f"permutations of the labels{' within sites' * test.within_sites}, and selection "
            "frequencies against the largest frequency in each permutation."
        )
    return sentences or ["No cross-validation was run, so the model's performance is unknown."]


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
