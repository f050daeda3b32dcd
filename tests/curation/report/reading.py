"""Look things up in a report."""


def table(report, name):
    """Its rows by their first cell, with numbers as numbers."""
    [found] = [one.table for one in report.tables if one.name == name]
    return {first: rest for first, *rest in (record.values() for record in found.records)}


def figure(report, name):
    [found] = [one for one in report.figures if one.name == name]
    return found


def left_out(report):
    return {one.what: one.why for one in report.left_out}
