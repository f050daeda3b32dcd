from annotation.models.assignments import Assignment, Task
from annotation.models.campaigns import Campaign, Instructions
from annotation.models.workers import Worker

__all__ = ["Assignment", "Campaign", "Instructions", "Task", "Worker"]
