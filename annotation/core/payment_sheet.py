"""The CSV from which a researcher pays workers by hand."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass, field

from annotation.core.money import decimal_amount
from curation.core.formats.spreadsheets import id_as_text


@dataclass(frozen=True)
class SheetRow:
    worker_id: str = field(repr=False)
    code: str = field(repr=False)
    answers: int
    reward_cents: int
    bonus_cents: int = 0


def payment_sheet(rows: Iterable[SheetRow], currency: str) -> str:
    """Write the CSV. A cell that a spreadsheet would run or alter gets a leading apostrophe."""
    sheet = io.StringIO()
    writer = csv.writer(sheet)
    writer.writerow(["participant", "code", "answers", "reward", "bonus", "total", "currency"])
    for row in rows:
        texts = (row.worker_id, row.code)
        amounts = (row.reward_cents, row.bonus_cents, row.reward_cents + row.bonus_cents)
        writer.writerow(
            [*map(id_as_text, texts), row.answers, *map(decimal_amount, amounts), currency]
        )
    return sheet.getvalue()
