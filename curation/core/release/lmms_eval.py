"""The lmms-eval tasks that a release carries."""

from collections.abc import Iterator

from curation.core.release.contents import Contents
from curation.core.release.manifest import LMMS_EVAL, groups_file
from groupcap_common.standalone import standalone_source

# Its text is copied, and it is never imported here.
_TASK_MODULE = "modeling.core.prompting.lmms_task"
_SCORES = {"CIDEr": "cider", "BLEU_4": "bleu_4", "ROUGE_L": "rouge_l"}
_COUNTS = {"groups": "count_groups", "empty_captions": "empty_captions"}
# The rows are read as text, since `datasets` would take an id such as 2024-01-02 for a date.
_TASK = """\
task: {name}
dataset_path: text
dataset_kwargs:
  data_files:
    {split}: ../{file}
test_split: {split}
output_type: generate_until
process_docs: !function task.groups_with_{inputs}
doc_to_messages: !function task.doc_to_messages
doc_to_visual: !function task.doc_to_visual
doc_to_text: !function task.doc_to_text
doc_to_target: !function task.doc_to_target
process_results: !function task.process_results
generation_kwargs:
  max_new_tokens: 256
  temperature: 0
  do_sample: false
metadata:
  version: 1
metric_list:
"""
_METRIC = """\
  - metric: {metric}
    aggregation: !function task.{function}
    higher_is_better: {higher}
"""


def lmms_tasks(contents: Contents) -> dict[str, tuple[str, str]]:
    """Each task's split, and whether it shows the videos' clips or their captions."""
    captioned = {video.video_id for video in contents.videos if video.captions}
    # The videos' own captions hold the answers to mined groups.
    is_mined = contents.hidden_videos or contents.line_counts.written["mined"]
    tasks = {}
    for split in ("val", "test"):
        if groups := contents.groups[split]:
            tasks[f"groupcap_{split}"] = split, "clips"
            if not is_mined and any(not captioned.isdisjoint(g.video_ids) for g in groups):
                tasks[f"groupcap_{split}_captions"] = split, "captions"
    return tasks


def lmms_files(contents: Contents) -> Iterator[tuple[str, str]]:
    """Names and texts. A release with neither val nor test has none."""
    tasks = lmms_tasks(contents)
    for name, (split, inputs) in tasks.items():
        text = _TASK.format(name=name, split=split, file=groups_file(split), inputs=inputs)
        has_references = any(group.captions for group in contents.groups[split])
        for metric, function in ((_SCORES if has_references else {}) | _COUNTS).items():
            higher = str(metric != "empty_captions").lower()
            text += _METRIC.format(metric=metric, function=function, higher=higher)
        yield f"{LMMS_EVAL}/{name}.yaml", text
    if tasks:
        yield f"{LMMS_EVAL}/task.py", standalone_source(_TASK_MODULE)
