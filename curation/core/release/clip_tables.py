"""The tables through which `datasets` reads a release that holds clips.

`datasets` picks one loader for all of a data set's configurations, and only its loader of video
folders finds clips by relative paths. That one reads tables which lie beside the clips and have a
column of file names. So such a release has each configuration's rows there too, as Parquet.
"""

import json
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from curation.core.release.configs import CLIP_COLUMNS, GROUPS, Config, table_name
from curation.core.release.manifest import CLIPS
from curation.core.release.schema import Shape

_ROWS_PER_WRITE = 10_000
_FILE_NAMES = Shape("list", item=Shape("string"))


def write_clip_tables(folder: Path, configs: list[Config], clips: Mapping[str, str]) -> None:
    files = {video: name.removeprefix(f"{CLIPS}/") for video, name in clips.items()}
    for config in configs:
        # The loader refuses a table with no such column, so the other tables have an empty one.
        columns = CLIP_COLUMNS if config.name == GROUPS else {"clips": ""}
        fields = config.fields | {f"{column}_file_names": _FILE_NAMES for column in columns}
        schema = pa.schema([(name, _arrow_type(shape)) for name, shape in fields.items()])
        for split, part in config.splits.items():
            rows = iter(part.rows())
            path = folder / CLIPS / table_name(config.name, split)
            with pq.ParquetWriter(path, schema) as table:
                while some := list(islice(rows, _ROWS_PER_WRITE)):
                    cells = [_cells(row, config.fields) for row in some]
                    for column, ids in columns.items():
                        for row in cells if ids else ():
                            row[f"{column}_file_names"] = [*map(files.get, row[ids])]
                    table.write_table(pa.Table.from_pylist(cells, schema))


def _arrow_type(shape: Shape) -> pa.DataType:
    if shape.item is not None:
        return pa.list_(_arrow_type(shape.item))
    if shape.fields:
        return pa.struct([(name, _arrow_type(inner)) for name, inner in shape.fields.items()])
    return pa.string() if shape.kind == "json" else pa.type_for_alias(shape.kind)


def _cells(row: Mapping[str, Any], fields: Mapping[str, Shape]) -> dict[str, Any]:
    return {name: _cell(row.get(name), shape) for name, shape in fields.items()}


def _cell(value: Any, shape: Shape) -> Any:
    if value is None:
        return None
    if shape.item is not None:
        return [_cell(item, shape.item) for item in value]
    if shape.fields:
        return _cells(value, shape.fields)
    if shape.kind == "json":
        return json.dumps(value)
    return float(value) if shape.kind == "float64" else value
