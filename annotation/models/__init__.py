from annotation.models.assignments import Assignment, Participation, Task
from annotation.models.campaigns import Block, Campaign, FlagReview, Instructions, KnownAnswer
from annotation.models.workers import Worker

__all__ = [
    "Assignment",
    "Block",
    "Campaign",
    "FlagReview",
    "Instructions",
    "KnownAnswer",
    "Participation",
    "Task",
    "Worker",
]
