"""Keep a worker out of a collection's campaigns. What they have done is kept, and still paid."""

from annotation.models import Block, Campaign, Worker

__all__ = ["is_blocked"]


def is_blocked(campaign: Campaign, worker: Worker) -> bool:
    in_force = Block.objects.filter(collection=campaign.collection_id, lifted_at=None)
    return in_force.filter(worker=worker).exists()
