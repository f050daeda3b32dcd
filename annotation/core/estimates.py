"""What a verification will cost, before any terms of pay are set. No platform is asked."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from annotation.core.money import DEFAULT_HOURLY_CENTS, Cost, reward_for, show_amount
from annotation.core.payment_options import batches_needed, with_checks
from annotation.core.providers import PROVIDERS
from annotation.core.screens import CHECK_EVERY, DECOY_COUNTS, MAX_PAIRS, answers_needed
from groupcap_common.wording import counted

# These times are assumed, not measured. Top-ups make good a reward that proves too low.
_SECONDS_PER_CAPTION, _SECONDS_PER_CLIP, _SECONDS_TO_START = 10, 3, 120
_MAX_BATCH_SIZE = 30
_CURRENCY = "USD"


@dataclass(frozen=True)
class Estimate:
    """The batches that a study needs, and their cost at the default hourly pay."""

    # Each is one caption with its clips. Checks are included.
    answers: int
    batches: int
    batch_size: int
    minutes_per_batch: int
    # A collection with nothing to check by gives fewer.
    checks: int = 0
    hourly_cents: int = DEFAULT_HOURLY_CENTS
    currency: str = _CURRENCY

    @property
    def minutes(self) -> int:
        return self.batches * self.minutes_per_batch

    @property
    def reward_cents(self) -> int:
        """For one batch."""
        return reward_for(60 * self.minutes_per_batch, self.hourly_cents)

    @property
    def pay_cents(self) -> int:
        return self.batches * self.reward_cents

    @property
    def costs(self) -> dict[str, Cost]:
        """By provider, with the fee that it usually takes."""
        fees = {
            name: math.ceil(self.reward_cents * one.usual_fee_percent / 100)
            for name, one in PROVIDERS.items()
        }
        return {k: Cost(self.pay_cents, self.batches * fee, _CURRENCY) for k, fee in fees.items()}

    def __str__(self) -> str:
        if not self.answers:
            return "No work is needed."
        hours = f"{self.minutes / 60:,.1f} hours"
        time = counted(self.minutes, "minute") if self.minutes < 120 else hours
        with_fees = ", or ".join(
            f"{show_amount(cost.total_cents)} on {PROVIDERS[name].label}"
            for name, cost in self.costs.items()
            if cost.fee_cents
        )
        screens = counted(self.answers - self.checks, "screen")
        checks = f", and up to {counted(self.checks, 'check')}" if self.checks else ""
        return (
            f"Workers need about {time} for {screens}, each a caption with its clips{checks}. "
            f"At {show_amount(self.hourly_cents)} an hour that is "
            f"{show_amount(self.pay_cents)}. With the usual fees it is about {with_fees}."
        )


def estimate_study(pairs_per_caption: Iterable[int], votes_per_pair: int) -> Estimate:
    """The cost of a study that has no votes yet, given each caption's number of videos."""
    return estimate_votes([votes_per_pair] * pairs for pairs in pairs_per_caption)


def estimate_votes(missing: Iterable[Sequence[int]], check_every: int = CHECK_EVERY) -> Estimate:
    """The cost of these votes: for each caption, the number that each of its pairs lacks."""
    work = [(answers_needed(votes), min(len(votes), MAX_PAIRS)) for votes in missing if any(votes)]
    if not work:
        return Estimate(answers=0, batches=0, batch_size=1, minutes_per_batch=1)
    wanted = [answers for answers, _ in work]
    clips = sum(answers * pairs for answers, pairs in work) / sum(wanted)
    clips += sum(DECOY_COUNTS) / len(DECOY_COUNTS)
    # No worker gets a caption twice, so a small study has small batches.
    size = min(_MAX_BATCH_SIZE, with_checks([1] * len(work), check_every))
    seconds = _SECONDS_TO_START + size * (_SECONDS_PER_CAPTION + clips * _SECONDS_PER_CLIP)
    answers = with_checks(wanted, check_every)
    return Estimate(
        answers=answers,
        checks=answers - sum(wanted),
        batches=batches_needed(wanted, size, check_every),
        batch_size=size,
        minutes_per_batch=math.ceil(seconds / 60),
    )
