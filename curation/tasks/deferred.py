"""The jobs that compute pages of a large collection. Importing their functions registers them."""

import curation.services.forecasts
import curation.services.releases.diffs
import curation.services.scoring.previews
import curation.services.videos.search  # noqa: F401
from curation.services.deferred import forget_old_results
from jobs.registry import periodic_task

periodic_task(seconds=300)(forget_old_results)
