"""Which of a server's schedulers this process is."""

from __future__ import annotations

import sys
from typing import Any

from ..declaration import Watch


class Replica:
    """Every rank of a replica schedules the same requests, so only the first speaks of them."""

    def __init__(self) -> None:
        self.leads = True
        self.place: dict[str, Any] = {}

    def start(self, this: Any) -> Watch:
        ranks = getattr(this, "ps", None)
        if ranks is None:
            ranks = sys.modules["sglang.srt.runtime_context"].get_parallel()
        stage = ranks.pp_rank * ranks.attn_cp_size + ranks.attn_cp_rank
        rank = stage * ranks.attn_tp_size + ranks.attn_tp_rank
        self.leads = rank == 0
        self.place = {"rank": rank, "dp_rank": ranks.dp_rank, "device": str(this.device)}
        yield
