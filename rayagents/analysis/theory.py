"""What theory says a game should cost. It is drawn beside measurements, and never stored."""

import math
from typing import NamedTuple

import numpy as np

from rayagents.plan import Floats
from rayagents.toolkit.elimination import ACCEPT, UNDECIDED, Rules, decide


class Phase(NamedTuple):
    phase: int
    players: int
    arms: int
    explore_rounds: int
    comm_rounds: int


def noise_free_phases(rules: Rules, means: Floats, players: int, horizon: int) -> list[Phase]:
    """The phases of an elimination protocol whose estimates are exact, cut at the horizon."""
    left = horizon - rules.chair_rounds(len(means), horizon) - 2 * len(means)
    phase, pulls, phases = rules.first_phase(players), 0, []
    while players > 0 and left > 0:
        exploring = min(len(means) * 2**phase, left)
        talking = min(_pool_rounds(rules, players, len(means), phase), left - exploring)
        phases.append(Phase(phase, players, len(means), exploring, talking))
        left -= exploring + talking
        pulls += players * 2**phase
        verdict = decide(means, rules.radius(pulls, horizon), players)
        players -= int(np.count_nonzero(verdict == ACCEPT))
        means, phase = means[verdict == UNDECIDED], phase + 1
    return phases


def comm_rounds_bound(rules: Rules, means: Floats, players: int, horizon: int) -> float:
    """While every estimate is within B, all is decided once 4B falls to the gap Δ.

    For the paper's rules that takes N = ⌈log2(72 ln T / Δ² + 2)⌉ phases, and they talk for at most
    K·M(M−1)·N(N+3)/2 rounds. It counts one agent's pulls, and has a phase to spare.
    """
    gap = gap_at(means, players)
    if gap == 0:
        return math.inf
    phase, pulls, rounds = rules.first_phase(players), 0, 0
    while True:
        # A smaller team can take a few more rounds of an all-reduce, as its shares round up.
        rounds += max(
            _pool_rounds(rules, team, len(means), phase) for team in range(1, players + 1)
        )
        if pulls and (4 * rules.radius(pulls, horizon) <= gap or pulls > horizon):
            return rounds
        pulls, phase = pulls + 2**phase, phase + 1


def _pool_rounds(rules: Rules, players: int, arms: int, phase: int) -> int:
    return rules.pool_rounds(players, arms, phase + 1) if rules.pool_rounds and players > 1 else 0


def gap_at(means: Floats, players: int) -> float:
    """Between the M-th best mean and the next; infinite if there is no next."""
    ordered = np.sort(means)[::-1]
    return float(ordered[players - 1] - ordered[players]) if players < len(means) else math.inf


def centralised_lower_bound(means: Floats, players: int, horizon: int) -> float:
    """ln T · Σ (μ_M − μ_k) / kl(μ_k, μ_M) over the worse arms. Asymptotic, and for Bernoulli."""
    from scipy.special import rel_entr

    threshold = np.sort(means)[-players]
    worse = means[means < threshold]
    divergence = rel_entr(worse, threshold) + rel_entr(1 - worse, 1 - threshold)
    with np.errstate(divide="ignore"):
        return math.log(horizon) * float(((threshold - worse) / divergence).sum())


def etc_bound(means: Floats, pulls: int, horizon: int, sigma: float) -> float:
    """Σ Δ·(m + (T − mK)·exp(−mΔ²/4σ²)), for σ-subgaussian arms."""
    gaps, left = means.max() - means, max(0, horizon - pulls * len(means))
    return float((gaps * (pulls + left * np.exp(-pulls * (gaps / sigma) ** 2 / 4))).sum())


def etc_two_gaussians(gap: float, pulls: int, horizon: int, sigma: float) -> float:
    """The exact regret, Δ·(m + (T − 2m)·Φ(−Δ√(m/2)/σ)), provided that 2m ≤ T."""
    wrong = math.erfc(gap * math.sqrt(pulls) / (2 * sigma)) / 2
    return gap * (pulls + (horizon - 2 * pulls) * wrong)
