"""A user's rules, one plain sentence each, and whether an audit keeps them.

A rule that could not be tested is not kept.
"""

import math
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from ces.auditing.intervals import mean_interval
from ces.core.errors import InputError
from ces.formats.audit import Audit
from ces.formats.files import read_file
from ces.render.text.audit import return_format, seed_list
from ces.render.text.phrases import counted, percent

Rules = Iterable[str | os.PathLike[str]] | str | os.PathLike[str]
"""Sentences, and `Path`s of files of them."""

_DEPENDENCE = re.compile(
    r"(?P<action>.+?) must (?P<negated>not )?depend on (?P<state>.+?)"
    r"(?: in (?P<bound>more than|at least) (?P<percent>\d+(?:\.\d+)?) ?% of steps)?\.?",
    re.IGNORECASE | re.ASCII,
)
_OUTCOME = re.compile(
    r"(?:the )?(?:mean )?(?P<measure>return|success)(?: rate)? must be at (?P<bound>least|most) "
    r"(?P<number>[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+|(?=\.))(?:\.\d+)?(?:e[-+]?\d+)?)"
    r"(?P<percent> ?%)?\.?",
    re.IGNORECASE | re.ASCII,
)
NO_SUCCESS = "the env names no success; say what it is with success= (--success), or use the return"
_FORMS = (
    '"ACTION must not depend on STATE [in more than N% of steps]", '
    '"ACTION must depend on STATE [in at least N% of steps]", '
    '"return must be at least N" or "success must be at least N%"'
)


class DependenceRule(NamedTuple):
    text: str
    action: str
    state: str
    forbids: bool
    limit: float

    def holds(self, share: float) -> bool:
        """`share` is that of the steps in which the action depends on the state."""
        return share <= self.limit if self.forbids else share > 0 and share >= self.limit


class OutcomeRule(NamedTuple):
    text: str
    measure: str
    """The mean "return", or the share of episodes that ended in "success"."""
    at_least: bool
    limit: float

    def holds(self, value: float) -> bool:
        on_it = math.isclose(value, self.limit, rel_tol=1e-12)
        return on_it or bool(value > self.limit) == self.at_least


Rule = DependenceRule | OutcomeRule


def gather_rules(rules: Rules, states: Sequence[str], actions: Sequence[str]) -> list[Rule]:
    found = []
    for rule in [rules] if isinstance(rules, str | os.PathLike) else rules:
        if isinstance(rule, os.PathLike):
            found += read_rules(Path(rule), states, actions)
        else:
            found.append(parse_rule(rule, states, actions))
    return found


def parse_rule(text: str, states: Sequence[str], actions: Sequence[str]) -> Rule:
    sentence = " ".join(str(text).split())
    if found := _OUTCOME.fullmatch(sentence.replace("−", "-")):
        return _outcome_rule(sentence, found)
    found = _DEPENDENCE.fullmatch(sentence)
    forbids = bool(found and found["negated"])
    bound = "more than" if forbids else "at least"
    if not found or (found["bound"] or bound).lower() != bound:
        raise InputError(f"cannot read the rule {sentence!r}; write {_FORMS}")
    limit = round(float(found["percent"] or 0) / 100, 12)
    if limit > 1:
        raise InputError(f"the rule {sentence!r} asks for more than 100% of steps")

    def resolve(role: str, names: Sequence[str]) -> str:
        given = found[role]
        alike = [given] if given in names else [n for n in names if n.lower() == given.lower()]
        if len(alike) != 1:
            raise InputError(
                f"the rule {sentence!r} names the {role} {given!r}; choose from {', '.join(names)}"
            )
        return alike[0]

    action, state = resolve("action", actions), resolve("state", states)
    return DependenceRule(sentence, action, state, forbids, limit)


def _outcome_rule(sentence: str, found: re.Match[str]) -> OutcomeRule:
    measure, digits = found["measure"].lower(), found["number"].replace(",", "")
    try:
        limit = float(digits) / (100 if found["percent"] else 1)
    except ValueError:
        raise InputError(f"the rule {sentence!r} has no number; write {_FORMS}") from None
    if measure == "return" and found["percent"]:
        raise InputError(f"the rule {sentence!r} needs a return, such as 200, not a percentage")
    # A bare 1 could mean one episode, 1% or all of them.
    if measure == "success" and not (0 <= limit <= 1 and (found["percent"] or "." in digits)):
        raise InputError(f"the rule {sentence!r} needs a share from 0% to 100%, such as 90%")
    return OutcomeRule(sentence, measure, found["bound"].lower() == "least", limit)


def read_rules(path: Path, states: Sequence[str], actions: Sequence[str]) -> list[Rule]:
    """One rule a line. Empty lines, list dashes and comments after # are ignored."""
    try:
        lines = read_file(path).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    rules = []
    for number, line in enumerate(lines, 1):
        if text := re.split(r"(?:^|\s)#", line)[0].strip().removeprefix("- "):
            try:
                rules.append(parse_rule(text, states, actions))
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    if not rules:
        raise InputError(f"{path} holds no rule; write one a line, as {_FORMS}")
    return rules


class Ruling(NamedTuple):
    rule: str
    share: float | None
    """The share of steps in which the action depends on the state, the return, or the success."""
    seeds: list[int]
    """The episodes that show the dependence, or that miss the mark."""
    failed: bool
    verdict: Literal["kept", "broken", "not tested"]
    evidence: str


def judge_rule(rule: Rule, audit: Audit) -> Ruling:
    if isinstance(rule, OutcomeRule):
        return _judge_outcome(rule, audit)
    return _judge_dependence(rule, audit)


def _judge_dependence(rule: DependenceRule, audit: Audit) -> Ruling:
    """An action depends on a state where that is its cause, or where redrawing it shows so.

    A rule that allows no step at all is broken by the least change. Any other needs a large one.
    """
    a, s = audit.actions.index(rule.action), audit.states.index(rule.state)
    caused, examined = audit.dependence[:, a, s], audit.examined[:, a].mean()
    each_step = all(run.sensitivity for run in audit.runs)
    shown = audit.sensitivity("moved" if rule.forbids and not rule.limit else "swayed")[:, a, s]
    if rule.state in audit.unvaried:
        return _untested(rule, f"{rule.state} never varied, so not tested")
    if not examined and not each_step:
        return _untested(rule, f"the causes of {rule.action} were never examined")
    share = round(float(caused.mean() / (examined or 1)), 12)
    evidence = f"a cause in {percent(share)} of steps"
    if 0 < examined < 1:
        evidence += f" examined, which were {percent(examined)} of all"
    if shown.mean() > share:
        share = round(float(shown.mean()), 12)
        evidence = f"changing only {rule.state} changes {rule.action} in {percent(share)} of steps"
    if shown.any() and rule.forbids:
        worst = shown.argmax()
        step = audit.sensitivity("step")[worst, a, s]
        evidence += f", as at step {step} of seed {audit.seeds[worst]}"
    elif rule.forbids and not share:
        steps = counted(sum(run.steps for run in audit.runs), "step")
        much = "changed it" if not rule.limit else "changed it much"
        evidence = f"no other value of {rule.state} {much} at any of {steps}"
        if not each_step:
            evidence = "never a cause; this audit is too old to have tried every step"
    return _ruling(rule, share, caused + shown > 0, evidence, audit)


def _judge_outcome(rule: OutcomeRule, audit: Audit) -> Ruling:
    values = audit.returns if rule.measure == "return" else audit.successes
    if values is None:
        return _untested(rule, NO_SUCCESS)
    mean, low, high = mean_interval(values, audit.distinct)
    if rule.measure == "success":
        evidence = f"it succeeded in {values.sum():.0f} of {counted(len(values), 'episode')}"
    else:
        shown = return_format(values)
        # Rounding must not put the mean on the other side of the limit.
        misleads = rule.holds(float(shown(mean).replace(",", ""))) != rule.holds(mean)
        evidence = f"the mean is {f'{mean:.10g}' if misleads else shown(mean)}"
        if audit.distinct > 1:
            evidence += f", with a 95% interval of {shown(low)} to {shown(high)}"
    missing = np.array([not rule.holds(value) for value in values])
    return _ruling(rule, mean, missing, evidence, audit)


def _ruling(rule: Rule, value: float, marked: np.ndarray, evidence: str, audit: Audit) -> Ruling:
    seeds, kept = np.array(audit.seeds)[marked].tolist(), rule.holds(value)
    if seeds and not kept:
        evidence += f"; {seed_list(seeds)}"
    return Ruling(rule.text, value, seeds, not kept, "kept" if kept else "broken", evidence)


def _untested(rule: Rule, why: str) -> Ruling:
    return Ruling(rule.text, None, [], True, "not tested", why)
