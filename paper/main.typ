// No result is typed here: `say`, `tabulate` and `picture` take them from the run.
#import "parts.typ": *
#import "references.typ": references, source
#show: paper.with("Explaining whole episodes, and testing the explanations")

#pad(x: 1.2cm, y: 0.4em, text(size: 9.5pt)[
  *Abstract.* Kinn's 2023 thesis explains a whole reinforcement-learning episode as a causal story:
  a few frames, what the agent did in each, why, and to what effect. It judged two episodes by eye.
  We rebuild the method, revise it, add a diagnosis of failures, and measure all three in the
  simulator, on a benchmark that our own method can lose. #say("claims-count") #say("headline")
  #say("equal-size")
  In the benchmark, no lead of ours survives a small repair of a rival. #say("rescues") #say("rescue-noise")
  @losses lists
  where we lose.
])

= The question

Someone who has trained an agent watches it land, or crash, and asks why. Most explainers answer for
one decision, with a weight for each input. An episode has hundreds of decisions, and each changes what
the next one sees, so a list of weights tells no story. Kinn #source("kinn") proposed to cut the
episode into a few stretches, and to link them by interventions into a sparse causal graph that can be
read aloud. The result reads well. But a story can read well and be false.

We therefore ask: _are explanations of whole episodes true, and are they worth what they cost?_ With a
simulator at hand, much of this can be put to the test. If the stated causes are what the agent acts on,
it should fly as before when it sees nothing else. If a step is said to have decided a crash, changing
that step should avert it. And in a world that we built ourselves, the stated graph should be the one
that we built.

This paper gives a reproduction of the thesis (@reproduction), a revised method (@presets), a benchmark
of four tracks (@benchmark) and a diagnosis of failures (@diagnosis). All are parts of one library, CES,
and one command rebuilds every figure and result below.

= Related work

*Attribution.* SHAP #source("shap"), LIME #source("lime") and integrated gradients #source("gradients")
weigh the inputs of one prediction, and can be applied to a policy step by step. SVERL #source("sverl")
brings Shapley values to reinforcement learning, and uses them to explain an agent's performance. All
four enter our benchmark, LIME and SVERL in our own versions.

*Causal models.* Madumal et al. #source("madumal") learn equations along a given graph of how actions
influence states, and answer "why?" and "why not?" for one decision. We implement their models too
(@influence-models). Kinn #source("kinn") needs no given graph, and finds one for each episode by
intervening on the policy and the simulator.

*Critical steps and recourse.* HIGHLIGHTS #source("highlights") summarises an agent by its important
moments. StateMask #source("statemask") trains a network to find the steps at which random actions do no
harm; our importance also overrules the agent at random, but trains nothing. ACTER #source("acter")
evolves sequences of actions that avert a failure. Our rescues are simpler, one held action after which
the agent resumes. We ran our own version of HIGHLIGHTS, and neither StateMask nor ACTER.

*Evaluation.* Adebayo et al. #source("adebayo") showed that some saliency maps look sensible and yet do
not depend on the model, so looks are no test. XRL-Bench #source("xrl") scores the fidelity and stability
of attributions for single decisions. We add questions about whole episodes, and worlds whose true causes
are known.

= Methods

An explanation takes three steps. _Time Frame Grouping_ splits the actions into _frames_, minimising
squared error plus a penalty c_D for each frame. _Backward Evaluation_ walks from the last frame to the
first. It picks _parents_ for each state still to be explained, by intervening on the simulator, and
_causes_ for each action, by intervening on the policy. An intervention on a function $f$ keeps a subset
$S$ of its inputs at their real values $x$, and redraws the rest from a _background_ $X$ of other
episodes. _Forward Explanation_ then tells the graph in order. CES has two presets for these steps.

*The thesis preset* is our reading of the published text. Differential evolution splits each action
on its own, and two post-processing steps remove and merge splits. The simulator holds each action
at its mean. A subset is worth the shift that it brings about,
$ v(S) = "sgn"(f(x) - EE f(X)) (EE f(x_S, X_"rest") - EE f(X)), $
and a sampler seeks the subsets with the largest sum of $v$, divided by a power of the number of
nodes used. The constants are those of its Table 4.1: #say("constants"). An action gets causes only
if it was chosen as a parent.

*The faithful preset*, our default, finds shared frames exactly by dynamic programming, with an
automatic c_D. It replays the recorded actions, since the lander's engines ignore a mean that lies in
their dead zone. It scores a subset by its _sufficiency_,
$ q(S) = 1 - (EE norm(f(x_S, X_"rest") - f(x))^2) / (EE norm(f(X) - f(x))^2). $
A state's parents are the subset with the most sufficiency, less a rising price for each. Causes are
chosen in _closed loop_: the agent flies the frame again while each action sees only its candidate
causes. The loss mixes the distance from the recorded path with $1 - q$, and edges are dropped one at
a time, the cheapest first. Causes need only an environment that repeats an episode from its seed,
which we call the _replay_ level. The states among a state's parents need one whose state can be _set_.

*Measures* see an explanation and fresh episodes, never the method's name. Let $R_S$ be the mean return
when, during one frame, each action sees only the states $S$. Over all frames and episodes,
$ "frame fidelity" = 1 - (sum |R_S - R_"all"|) / (sum |R_"none" - R_"all"|). $
It is 1 when the stated causes are all that the agent needs, and 0 when they do no better than none.
_Stability_ is the share of edges that stay under another background. The _replay error_ is how far the
method's own simulation of a frame ends from the record, in standard deviations. Sufficiency ranks no
methods, since faithful optimises it. Its loss is a near relative of frame fidelity too, so that alone
cannot show it to be right: known causes and planted faults must agree.

*The run.* #say("origin")

= Reproducing the thesis <reproduction>

The thesis's agents were not published, so we trained PPO agents on LunarLanderContinuous-v3 and
reproduce its figures and claims, not its digits. A poor agent is an early checkpoint that loses on
average and sometimes lands. A claim holds when its whole interval meets a rule that was fixed before any
run, and fails when the whole interval misses it. #say("claims-count") @claims gives each, for agents
trained with the RL Baselines3 Zoo's settings. #say("claims-defaults")

#tabulate("claims-table", columns: (1.25fr, 1.35fr, auto, auto, 0.75fr), placement: auto)[
  The thesis's claims, measured with the thesis preset. Causes count as plausible by a model-labelled
  list, fixed with the rules.
] <claims>

*One thing does not reproduce as printed.* #say("question")

@together adds three changes to our reading, one at a time. They were chosen on development seeds, and
the last is only a guess, though the printed algorithm would do it if line 18 read > for ≥. The thesis
published neither code nor agents, so they show what would suffice, and not what was done. @question
has every reading that we tried.

#tabulate("question-table")[Our reading, and three changes that bring it nearer the thesis's figures.] <together>

= One landing, two explanations <presets>

@landing shows the first landing of the good agent by both presets, and @narratives how each tells it.
#say("headline") @own has the other measures.

A larger explanation has an easier task. So we also give both presets the same frames, and cut them at
each action and state to the smaller of their two sizes, keeping the strongest sources (@equal). An
action that the thesis's method passes over then has no causes in either. #say("equal-size")

#place(auto, float: true)[
  #picture("both-presets", placement: none)[
    One landing by both presets: the actions with the frames' boundaries, and the states named as causes.
  ] <landing>

  #narratives("narratives-table")[
    The start of each preset's narrative of that landing, as CES prints it.
  ] <narratives>
]

#tabulate("presets-table")[
  Both presets at their own frames and sizes, on the good and the poor landers. A star marks what
  faithful optimises, or a near relative of it.
] <own>

#tabulate("equal-size-table")[Both presets on the same frames, and at the same size.] <equal>

#place.flush()

= The benchmark <benchmark>

The benchmark asks four questions, each on a _track_ of its own. Entrants give only scores, and a referee
makes all cuts. On _causes_ it measures frame fidelity at one to four causes, or average precision where
the truth is known. On _parents_ it measures average precision. On _moments_ it overrules the agent in
the steps that an entrant ranks highest, and sees how far the return moves. On _faults_ it tampers with
one sensor, and asks whether the entrant's scores give that edge away. A score is 0 at chance and 1 at
the truth, or at the best that the referee's own search finds.

The subjects are trained agents, and _families_ of generated worlds that are each built on a known way in
which explainers fail: saturated controllers, redundant sensors, sensors that always agree, a key that
pays much later. Some are aimed at our own method. The worlds and scores were fixed before its search for
causes was written, and a few trained agents were added later. "Faithful subsets" is faithful with causes
chosen by sufficiency alone.

@duels sets faithful beside its best rival, @ranking has all entrants, and @costs their costs. No lead
there should be trusted. A later review found that one sliding window brings overruling level with
faithful on moments, and that faithful subsets draws level on causes once its ties are broken by occlusion.

#tabulate("duels-table", columns: (1fr, auto, auto, auto, auto, auto))[
  Faithful and the best other entrant. Cost is in simulator steps and policy calls.
] <duels>

#tabulate("ranking-table")[Every entrant's score. A blank marks a track that it does not enter.] <ranking>

#picture("ranking", width: 88%)[Each entrant's score against its cost.] <costs>

The benchmark cuts every ranking at fixed sizes. A user gets the size that the method chose, so @fidelity
compares at that size too. #say("standing")

#tabulate("fidelity-table")[
  Frame fidelity on the same frames, with each baseline given as many causes as faithful chose.
] <fidelity>

= Diagnosing failures <diagnosis>

People explain an agent because it failed, and a graph of causes does not say what would have helped.
Diagnosis asks three further questions. A step's _importance_ is how far the return moves when random
actions take over around it; this is our entry on the moments track. A _rescue_ is a short takeover by
one held action, after which the agent itself succeeds. It is _robust_ if it
still works with its start moved by up to 2 steps. The _turning point_ is the last step
from which a rescue was found. A _habit_ is a gain or an offset on one sensor with which the agent does
better. Fast branches only propose: a rescue is replayed on the stock environment, and a habit is
confirmed there on seeds that did not choose it.

@rescue shows one case. #say("crash") #say("rescues") #say("rescue-noise") #say("habits") @rescues and
@habits have each agent.

#picture("rescue", width: 84%)[A poor lander's first failure that has a rescue, as CES draws it.] <rescue>

#tabulate("rescues-table")[Rescues of each agent's first failures.] <rescues>

#tabulate("habits-table")[Each agent's first habit, with a 95% interval for the gain in return.] <habits>

#place.flush()

= Where we lose <losses>

#say("family-losses") @beaten lists them, and @families has every score. Some weaknesses are in the
method's design. It mixes values that never occur together, which misleads it where sensors always agree
("twins"). It drops edges one at a time, and so underrates a sensor that another can stand in for
("redundant"). It judges causes by the path, which says nothing of a sensor that is read to no effect
("idle"). And where the budget allows no closed loop, as for the walker, it is only occlusion.

#tabulate("family-losses-table")[
  The families in which faithful is clearly beaten, with the best entrant that does so.
] <beaten>

#say("losses") @lost lists them. #say("targets") @targets has each.

#tabulate("losses-table")[
  Paired comparisons that faithful clearly loses. The randomisation check is the similarity of the causes
  to those of a network with redrawn weights, and should be low. Signed fidelity lets errors cancel.
] <lost>

= Limits

- The thesis preset is a reading of a text, checked against two printed explanations. A claim that
  fails here fails for that reading and our agents.
- Interventions mix real and redrawn inputs, so they visit states that never occur, and every result
  is relative to a background.
- We wrote both the benchmark and the method. On trained agents, the causes track uses a relative of what
  faithful optimises, and the moments track overrules the agent just as our importance does.
- Faithful was tuned on other seeds, but mostly with the agents and families that are reported here. The
  intervals are over cases, and say nothing of other families.
- The lander's rollouts come from a compiled simulator, which is tested against Gymnasium but is not
  identical to it, above all at touchdown.
- Observations are short vectors, and policies have no memory. A robot's gait seems to need nearly every
  state, so that a few causes account for little of it.
- A habit shows what helps, and is no proof of why the agent fails. "No rescue was found" speaks only
  of the takeovers that were tried.
- No person rated any explanation. The measures say whether one is true, not whether it helps.

= Conclusion

Whether an explanation of a whole episode is true can be measured, and the simulator that produced the
episode is enough to do it. Such measures are needed, since the thesis's narrative and ours both read
plausibly, and only a test tells them apart. #say("over-occlusion") So where only the
causes of a good agent's actions are wanted, occlusion deserves a first try. What the costlier method adds
is the rest of the story: what each action brought about and, for a failure, a rescue that anyone can replay. The open
problems are interventions that keep to states that can occur, robots whose every state matters, and a
study of whether these explanations help people.

#references()

#counter(heading).update(0)
#set heading(numbering: "A.1", supplement: [Appendix])

= Families and targets

@families has every score by family, and @targets every target.

#picture("ranking-families", height: 22cm)[
  Each entrant's score in each family. A dash marks a family that it sat out, which counts as chance.
] <families>

#tabulate("targets-table", columns: (1fr, auto, auto, auto, auto), placement: auto)[
  The targets. "Ahead" needs a paired interval above 0, and "level" one above −0.03; an interval that holds
  that line is unclear.
] <targets>

#place.flush()

= Ablations

#say("ablations") @causes covers the choice of causes, @frames the frames, and @graphs the graph.

#tabulate("causes-table")[Ablations of faithful's choice of causes.] <causes>

#tabulate("frames-table")[Ablations of the frames.] <frames>

#tabulate("graphs-table")[
  Ablations of the graph. The first six changes start from full tables of subsets.
] <graphs>

= More of the reproduction <question>

@penalties shows the landing's frames at three values of c_D, and @solvers the frame solvers.
Each solver splits noisy seven-step signals into frames. Our objective is compiled, and differential
evolution evaluates a whole generation in one call, so the times are not the thesis's.
@agreement has the agreement with SHAP.

#picture("4-1-penalties", placement: none)[
  The landing's actions and frames at three values of c_D, like the thesis's Figure 4.1.
] <penalties>

#picture("3-5-solvers", placement: none)[
  Time and loss of the frame solvers, like the thesis's Figure 3.5: with SciPy's default effort, and
  with each stopped at the same number of evaluations.
] <solvers>

#tabulate("agreement-table")[
  The share of explained actions whose leading exact SHAP feature is a cause, by where in the frame
  SHAP is taken.
] <agreement>

We changed each choice that we made where the text is silent or broken. Line 17 of Algorithms 2 and 3,
as printed, returns the last draw. The thesis's figures also show how its setting differs from ours: its
leg flags average 0.44 in the background, and Figure 4.4 has 6 frames. We tried both, and four guesses at
its unpublished code: no draw replaces the sampler's starting estimate; each subset has a few samples of
its own; E f is the buffer's mean; the buffer holds exploration noise. @readings has every variant.

#picture("open-question", width: 88%)[
  The thesis preset under other readings. A square marks each block's reference. "Together" adds one
  change at a time, and the last block has all three.
] <readings>

= Action influence models <influence-models>

#say("influence") @directions checks their "why not" answers, and @influence scores their task prediction. The rule as published picks the action whose
equations differ most from the next state, and "least error" picks the one that differs least. Both
read the future, which only "state only" and the baselines do not. We did not repeat Madumal et al.'s
study with people.

#tabulate("directions-table")[
  How often a "why not" predicts the direction of a real difference, with the default regressor.
] <directions>

#tabulate("influence-table")[
  The share of actions predicted in held-out episodes, by regressor and rule.
] <influence>
