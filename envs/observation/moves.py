"""Features that Fleet-v0 adds: a row for each move, and the outlook that they are judged in."""

import math

from zonewise.envs.core.compiler.jit import small_rule, wide
from zonewise.envs.core.state.codes import TROUBLE
from zonewise.envs.core.state.seen import MOVE, SITUATION
from zonewise.envs.observation.arithmetic import (
    MOST,
    TINY,
    Array,
    clip,
    divide,
    ratio_table,
    take_logs,
)
from zonewise.envs.observation.names import FEATURES, MOVE_RATIOS, OUTLOOK_RATIOS
from zonewise.envs.view import Sight

_MOVE = ratio_table(MOVE_RATIOS, MOVE, logs=False)
_OUTLOOK = ratio_table(OUTLOOK_RATIOS, SITUATION)
_SETTLED, _SHORT_LIVED = map(FEATURES["moves"].index, ("settled", "short_lived"))
_LONGEST_SETTLED = 2
_USUAL_CHURN = 0.003  # of the pool's demand, in a minute


@small_rule
@wide
def observe_moves(sight: Sight, b: int, moves: Array, outlook: Array) -> None:
    pool, rows, trouble = sight.pool[b], sight.move_rows[b], sight.fit[b, TROUBLE]
    churn = math.log1p(pool.churn / (_USUAL_CHURN * pool.wanted_value + TINY))
    for m in range(len(moves)):
        move = moves[m]
        for f in range(len(move)):
            move[f] = 0
        if m < len(rows) and sight.legal[b, m - len(rows) - 1]:
            divide(_MOVE, rows[m], move)
            move[_SHORT_LIVED] *= churn
            move[_SETTLED] = min(math.sqrt(move[_SETTLED]), _LONGEST_SETTLED)
            for f in range(len(move)):
                move[f] = clip(move[f], -MOST, MOST)
    troubled = 0.0
    for z in range(len(trouble)):
        for each in trouble[z]:
            if each > 0:
                troubled += each
    outlook[0] = pool.history * math.sin(pool.hour * math.pi / 12)
    outlook[1] = pool.history * math.cos(pool.hour * math.pi / 12)
    outlook[2] = pool.history * min(math.log1p(troubled), MOST)
    divide(_OUTLOOK, sight.pool_rows[b], outlook[3:])
    take_logs(outlook[3:], -MOST, MOST)
