from jobs import broker, services
from jobs.registry import chore

chore(seconds=10)(services.recover_dead_jobs)
chore(seconds=5)(broker.resend_waiting_jobs)
