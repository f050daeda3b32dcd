from jobs import services
from jobs.registry import chore

chore(seconds=10)(services.recover_dead_jobs)
