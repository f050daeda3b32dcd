"""A release's statistics as a paper needs them: tables, figures and sample groups."""

from curation.core.report.build import build_report
from curation.core.report.options import ReportOptions
from curation.core.report.write import check_destination, write_report

__all__ = ["ReportOptions", "build_report", "check_destination", "write_report"]
