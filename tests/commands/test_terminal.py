import json
from types import SimpleNamespace

import pytest

from groupcap.cli import terminal
from tests.world import caption_groups


def test_a_piped_table_has_tabs_and_a_line_per_row(capsys):
    terminal.print_table(["Id", "Caption"], [[1, "a dog\truns\r\nhome"], [1000, None]])
    assert capsys.readouterr().out == "Id\tCaption\n1\ta dog runs home\n1000\t\n"


def test_stages_that_take_turns_do_not_repeat_their_lines(capsys, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: seconds)
    monkeypatch.setattr(terminal, "time", clock)
    progress = terminal.ProgressLines()
    for seconds in range(12):
        progress("Drafting", seconds, 12)
        progress("Loading the model")
    assert capsys.readouterr().err.splitlines() == [
        "Drafting: 0 of 12",
        "Loading the model",
        "Drafting: 5 of 12",
        "Drafting: 10 of 12",
    ]


def test_stats_counts_a_collection_as_it_counts_its_release(
    command, collection, tmp_path, monkeypatch, word_judge
):
    caption_groups(collection)
    command("filter", "things")
    command("export", "things", "--out", tmp_path / "release", "--unfiltered")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "things").mkdir(exist_ok=True)
    ours, released = (json.loads(command("stats", n, "--json").out) for n in ("things", "release"))
    assert ours["train"]["groups"] == 3 and ours["train"]["mean_ter_score"] is not None
    for split, expected in released.items():
        assert sum(ours[split].pop("group_states").values()) == expected["groups"]
        assert ours[split].pop("group_sizes") == expected.pop("group_sizes")
        assert ours[split] == pytest.approx(expected, abs=1e-3)
    assert "Groups\t3\t0\t0\n" in command("stats", "things").out
