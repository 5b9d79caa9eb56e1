"""An audit's finished episodes, kept in its folder so that a broken run can resume.

They are used again only if the inputs match. A hash says so for a network that CES loaded, in a
built-in env. Nothing says so for a user's own code, so there we go by what it does: every kept
episode must play as it did, the agent must answer mixed states as it did, and the first episode,
examined again in full, must come out the same.
"""

from collections.abc import Iterable
from typing import Any

from ces.auditing.episodes import Examined, Examiner
from ces.core.episode import Episode
from ces.core.features import mix
from ces.core.hashing import code_hash, content_hash
from ces.core.progress import say
from ces.core.records.explanation import Explanation
from ces.core.seeds import generator
from ces.formats.audit import EpisodeAudit
from ces.formats.explanation import explanation_json, load_explanation
from ces.formats.folder import Files, Output
from ces.formats.journal import Journal

_PROBES = 2048


def file_of(seed: int) -> str:
    return f"episodes/{seed}.json"


class AuditJournal(Journal):
    output: Output

    def __init__(self, output: Output, examiner: Examiner, seeds: Iterable[int]) -> None:
        self.examiner, subject = examiner, examiner.subject
        inputs = content_hash(
            code_hash(),
            repr([examiner.heading(), subject.adapter.states, subject.adapter.actions]),
            subject.policy.digest,
            examiner.source.is_cacheable,
            examiner.share,
            examiner.fresh.pool_states,
            examiner.fresh.pool_actions,
        )
        keys = {str(seed): content_hash(inputs, seed in examiner.first_seeds) for seed in seeds}
        super().__init__(output, keys)

    def finished(self) -> dict[int, EpisodeAudit]:
        """The episodes that are already there, or none at all if any was made from other inputs."""
        kept = {int(seed): data for seed, data in self.kept.items()}
        if not all(self._holds(seed, data, redo=seed == min(kept)) for seed, data in kept.items()):
            say(f"Starting over: the agent or env has changed since {self.output.path} was written")
            self.output.release()
            return {}
        if kept:
            say(f"Resuming: {self.output.path} already holds {len(kept)} of the episodes")
        return {seed: EpisodeAudit.model_validate_json(data["run"]) for seed, data in kept.items()}

    def add(self, examined: Examined) -> None:
        files = {file_of(examined.run.seed): explanation_json(examined.explanation)}
        self.keep(str(examined.run.seed), self._entry(examined), files)

    def explanation(self, seed: int) -> Explanation:
        return load_explanation(self.output.path / file_of(seed))

    def close(self, files: Files) -> None:
        """Write the audit's own files.

        A finished audit is usually run again after an edit, which no hash of ours sees in a user's
        code. So such an audit leaves nothing to resume from.
        """
        if not self.examiner.source.is_cacheable:
            self.output.release(self.output.pieces)
        self.output.write(files)

    def _holds(self, seed: int, data: dict[str, Any], *, redo: bool) -> bool:
        examiner = self.examiner
        with examiner.naming(seed):
            if data["conduct"] != self._behaviour_hash(examiner.source.episode(seed).episode):
                return False
            return (
                not redo
                or examiner.source.is_cacheable
                or data == self._entry(examiner.examine(seed))
            )

    def _entry(self, examined: Examined) -> dict[str, Any]:
        return {
            "run": examined.run.model_dump_json(),
            "explanation": examined.explanation.to_dict()["checksum"],
            "conduct": self._behaviour_hash(examined.episode),
        }

    def _behaviour_hash(self, episode: Episode) -> str:
        """A hash of the episode, and of the agent's answers to its states mixed with others."""
        rng, pool = generator("conduct", episode.seed), self.examiner.fresh.pool_states
        real, others = rng.choice(episode.states[:-1], _PROBES), rng.choice(pool, _PROBES)
        variables = episode.state_variables
        mixed = mix(variables, rng.random((_PROBES, len(variables))) < 0.5, real, others)
        policy, cacheable = self.examiner.subject.policy, self.examiner.source.is_cacheable
        answers = None if cacheable else policy.at(episode, len(episode) - 1, mixed)
        return content_hash(episode.digest, episode.rewards, episode.success, answers)
