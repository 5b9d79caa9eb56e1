"""Other ways to score edges or steps. Each sees only the view that a user's explainer gets.

One that doesn't apply to a problem raises NotImplementedError.
"""

from ces.explainers.baselines import perturbation, steps
from ces.explainers.baselines.influence import influence
from ces.explainers.baselines.integrated_gradients import integrated_gradients
from ces.explainers.baselines.lime import lime
from ces.explainers.baselines.sverl import sverl
from ces.explainers.view import Explainer

BASELINES: dict[str, Explainer] = {
    "shap": perturbation.exact_shap,
    "lime": lime,
    "integrated_gradients": integrated_gradients,
    "occlusion": perturbation.occlusion,
    "influence": influence,
    "finite_difference": perturbation.finite_difference,
    "sverl": sverl,
    "random": perturbation.random_edges,
}
STEP_BASELINES: dict[str, Explainer] = {
    "overruling": steps.overruling,
    "highlights": steps.highlights,
    "value_drop": steps.value_drop,
    "last_steps": steps.last_steps,
    "random": steps.random_steps,
}
