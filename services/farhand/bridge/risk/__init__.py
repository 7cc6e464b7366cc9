"""How much harm an agent's action could do, and what may be allowed for a whole session."""

from farhand.bridge.risk.actions import assess, covers
from farhand.bridge.risk.findings import Risk
from farhand.bridge.risk.spelling import spelled_out

__all__ = ["Risk", "assess", "covers", "spelled_out"]
