# The thesis's claims, each with the rule that decides it. Fixed before any run.
#
# A claim holds when the whole 95% interval of its measure meets the bound, fails when the whole
# interval misses it, and is unclear otherwise. experiments/stages/claims.py defines each measure.
claims:
  rules:
    lowest-loss:
      says: Differential evolution and dual annealing reach the lowest loss
      section: "3.3.2"
      measure: loss_gap
      at_most: 0
    lowest-loss-equal-budget:
      says: Differential evolution and dual annealing reach the lowest loss at equal budgets
      section: "3.3.2"
      measure: loss_gap_equal_budget
      at_most: 0
    fastest:
      says: Differential evolution and SHGO are the fastest
      section: "3.3.2"
      measure: time_ratio
      at_most: 1
    fastest-equal-budget:
      says: Differential evolution and SHGO are the fastest at equal budgets
      section: "3.3.2"
      measure: time_ratio_equal_budget
      at_most: 1
    fewer-frames:
      says: Post-processing gives fewer frames
      section: "5.1"
      measure: frames_saved
      at_least: 1
    little-loss:
      says: Post-processing costs little loss
      section: "5.1"
      measure: loss_added
      at_most: 0.05
    balance:
      says: c_D = 1 balances accuracy and simplicity
      section: "5.1"
      measure: balance_regret
      at_most: 0.1
    few-causes:
      says: An action has one or two causes
      section: "4"
      measure: one_or_two_causes
      at_least: 0.9
    few-effects:
      says: An action has up to ten effects
      section: "4"
      measure: up_to_ten_effects
      at_least: 0.9
    shap-agrees:
      says: CES usually agrees with SHAP
      section: "5.2.1"
      measure: shap_agreement
      at_least: 0.5
    shap-inside:
      says: CES agrees with SHAP more inside a frame than at its start
      section: "5.2.1"
      measure: shap_gain_inside
      at_least: 0
    poor-less-sensible:
      says: A poor agent's explanations are less sensible
      section: "5.3"
      measure: plausibility_gap
      at_least: 0
    poor-less-sensible-shared:
      says: A poor agent's explanations are less sensible on a shared background
      section: "5.3"
      measure: plausibility_gap_shared
      at_least: 0

# The states that it makes physical sense for each action to depend on. The list is
# model-labelled: a language model wrote it from the lander's mechanics, before any explanation
# was seen. The main engine governs the descent, and pushes sideways only through the tilt; the
# side engines govern attitude and drift; either may stop once a leg is down.
plausible:
  main: [y, vy, angle, left_leg, right_leg]
  side: [x, vx, angle, spin, left_leg, right_leg]
