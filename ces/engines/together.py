"""Old names, until their callers have moved to `Access.branch`."""

from ces.engines.access import Access, Controller

JointController, branch_together = Controller, Access.branch


class _Mixes(type):
    def __instancecheck__(cls, engine: object) -> bool:
        return getattr(engine, "mixes_starts", False)


class JointBrancher(metaclass=_Mixes): ...
