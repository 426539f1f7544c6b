"""Tells regressions from noise. Pure functions; docs/gate.md explains the method."""

from sql_agent_pipeline.gate.broad import Shift
from sql_agent_pipeline.gate.decide import Decision, Verdict, decide
from sql_agent_pipeline.gate.evidence import CaseSamples, Change, next_evidence, samples_to_take

__all__ = [
    "CaseSamples",
    "Change",
    "Decision",
    "Shift",
    "Verdict",
    "decide",
    "next_evidence",
    "samples_to_take",
]
