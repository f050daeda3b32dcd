"""Reports with blank figures. Drawing takes most of a report's time, and has tests of its own."""

from unittest.mock import patch

from PIL import Image


def blank_figures():
    def save_chart(chart, pdf, png):
        pdf.write_text(repr(getattr(chart, "caption", chart)))
        Image.new("RGB", (8, 8)).save(png)

    return patch("curation.core.report.drawing.save_chart", save_chart)
