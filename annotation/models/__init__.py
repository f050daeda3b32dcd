from annotation.models.assignments import Assignment, Participation, Task
from annotation.models.campaigns import Block, Campaign, FlagReview, Instructions, KnownAnswer
from annotation.models.money import ImportedAnswer, Listing, Payment, Terms, Visit, VisitAnswer
from annotation.models.workers import Worker

__all__ = [
    "Assignment",
    "Block",
    "Campaign",
    "FlagReview",
    "ImportedAnswer",
    "Instructions",
    "KnownAnswer",
    "Listing",
    "Participation",
    "Payment",
    "Task",
    "Terms",
    "Visit",
    "VisitAnswer",
    "Worker",
]
