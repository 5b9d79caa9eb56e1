"""Other ways to score edges or steps. Each sees only the view that a user's explainer gets.

One that doesn't apply to a problem raises NotImplementedError.
"""

from ces.explainers.baselines import lime, perturbation, shap, steps, sverl
from ces.explainers.baselines.influence import influence
from ces.explainers.baselines.integrated_gradients import integrated_gradients
from ces.explainers.baselines.saliency import blur, gradient_saliency
from ces.explainers.baselines.statemask import statemask
from ces.explainers.baselines.viper import viper
from ces.explainers.view import Explainer

BASELINES: dict[str, Explainer] = {
    "shap": shap.exact_shap,
    "sampled_shap": shap.shap,
    "lime": lime.lime,
    "lime_tabular": lime.lime_tabular,
    "integrated_gradients": integrated_gradients,
    "occlusion": perturbation.occlusion,
    "occlusion_in_context": perturbation.occlusion_in_context,
    "influence": influence,
    "finite_difference": perturbation.finite_difference,
    "sverl": sverl.marginal_sverl,
    "sverl_conditional": sverl.sverl,
    "viper": viper,
    "correlation": perturbation.correlation,
    "random": perturbation.random_edges,
}
PICTURE_BASELINES: dict[str, Explainer] = {"blur": blur, "gradient_saliency": gradient_saliency}
STEP_BASELINES: dict[str, Explainer] = {
    "overruling": steps.overruling,
    "windowed_overruling": steps.windowed_overruling,
    "statemask": statemask,
    "highlights": steps.highlights,
    "value_drop": steps.value_drop,
    "last_steps": steps.last_steps,
    "random": steps.random_steps,
}
