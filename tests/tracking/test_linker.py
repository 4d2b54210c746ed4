import numpy as np
import pytest

from napari_meanshift.model.partition import Partition, Runs
from napari_meanshift.tracking import linker
from reference.linking import runs


def follow(*frames, cut_at=None):
    """Link rows of letters, each a class, with "." masked; return each row's ids as digits."""
    regions_linker, rows = linker.RegionLinker((1, 1, len(frames[0])), (1.0, 1.0, 1.0)), []
    for time, frame in enumerate(frames):
        kinds = np.array([0 if letter == "." else ord(letter) for letter in frame], np.int32)
        begins = (np.diff(kinds, prepend=0) != 0) & (kinds != 0)
        regions, classes = np.cumsum(begins) * (kinds != 0), np.insert(kinds[begins], 0, 0)
        ids, _ = regions_linker.link(Partition(time, Runs(*runs(regions)), classes, time == cut_at))
        rows.append("".join(map(str, ids[regions])).replace("0", "."))
    return rows


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        pytest.param("aaabbb..", "..aaabbb", "..111222", id="moves"),
        pytest.param("aaaaaaaa", "aa.aaaaa", "22.11111", id="splits"),
        pytest.param("aa.aaaaa", "aaaaaaaa", "22222222", id="merges"),
        pytest.param("aaaa....", "bbbbb...", "11111...", id="changes class in place"),
        pytest.param("aaaa....", "...bbbb.", "...2222.", id="is touched by another"),
        pytest.param("aa......", "..aa....", "..11....", id="jumps"),
        pytest.param("aa......", "......aa", "......22", id="is too far"),
        pytest.param("a.......", ".aaaa...", ".2222...", id="is too small"),
        pytest.param("....aaa...", "aaaa...aaa", "2222...111", id="has a closer heir"),
        pytest.param("...aaa.....", "aaa...aaa..", "111...222..", id="has two equal heirs"),
    ],
)
def test_a_region_that(before, after, expected):
    assert follow(before, after)[1] == expected


def test_an_id_is_never_reused():
    assert follow("aa..", "....", "aa..") == ["11..", "....", "22.."]


def test_after_a_cut_only_overlap_within_a_class_counts():
    assert follow("aabbcc..", "aadd..cc", cut_at=1)[1] == "1144..55"


def test_running_out_of_ids_is_an_error(monkeypatch):
    monkeypatch.setattr(linker, "MAX_ID", 2)
    with pytest.raises(ValueError, match="Raise min_size"):
        follow("abc")
