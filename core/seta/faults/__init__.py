"""Faults injected at a component: what they are, what they do to a call, and how a pair ends."""

from seta.faults.catalogue import FAULTS, FaultSpec, fault

__all__ = ["FAULTS", "FaultSpec", "fault"]
