from curation.core.release import ReleaseFacts, diff_releases, open_release


def test_groups_added_removed_and_changed(write, line):
    old = [line("x", name, "abc", 1) for name in ("same", "gone", "words", "clips", "scores")]
    new = [
        line("x", "scores", "abc", 2),
        line("x", "same", "abc", 1),
        line("y", "words", "abc", 1),
        line("x", "clips", "ac", 1),
        line("x", "new", "abc", 1),
    ]
    before = write("one", splits={"val": old}, facts=ReleaseFacts("x"))
    after = write("two", splits={"val": new}, facts=ReleaseFacts("x", 2), features=None)
    diff = diff_releases(open_release(before), open_release(after))
    val = diff.splits["val"]
    assert ([g.group_id for g in val.added + val.removed], val.unchanged) == (["new", "gone"], 1)
    assert [(change.after.group_id, change.changes) for change in val.changed] == [
        ("scores", ("scores",)),
        ("words", ("caption",)),
        ("clips", ("videos",)),
    ]
    assert (val.changed[1].before.captions, val.changed[1].after.captions) == (["x"], ["y"])
    assert (diff.facts, diff.files) == ({"version": (1, 2)}, ["features.npz"])
    assert not diff.is_empty


def test_groups_without_ids_are_matched_by_content(write, line):
    old = [line("x", None, "ab"), line("y", None, "ab"), line("z", None, "cde")]
    new = [line("y", "1", "ab"), line("w", "2", "ab"), line("z", "3", "ce")]
    before, after = write("one", splits={"val": old}), write("two", splits={"val": new})
    val = diff_releases(open_release(before), open_release(after)).splits["val"]
    assert (val.added, val.removed, val.unchanged) == ([], [], 1)
    assert [change.changes for change in val.changed] == [("caption",), ("videos",)]


def test_withholding_is_a_fact_and_not_an_edit(write):
    whole, withheld = open_release(write()), open_release(write("two", withhold_test=True))
    assert diff_releases(whole, whole).is_empty
    diff = diff_releases(whole, withheld)
    assert (diff.splits["test"].changed, diff.splits["test"].captions_compared) == ([], False)
    assert diff.facts == {"test_withheld": (False, True)}
