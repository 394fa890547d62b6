import pytest
from support.files import plants, written

from ecoc import load_dataset, read_table
from ecoc.data import DATASETS

PUBLISHED = {  # rows, features, classes, official training rows
    "iris": (150, 4, 3, None),
    "wine": (178, 13, 3, None),
    "glass": (214, 9, 6, None),
    "new-thyroid": (215, 5, 3, None),
    "ecoli": (336, 7, 8, None),
    "dermatology": (358, 34, 6, None),
    "balance-scale": (625, 4, 3, None),
    "vehicle": (846, 18, 4, None),
    "vowel": (990, 10, 11, 528),
    "yeast": (1484, 8, 10, None),
    "segment": (2310, 19, 7, None),
    "optdigits": (5620, 64, 10, 3823),
    "satimage": (6435, 36, 6, 4435),
    "pendigits": (10992, 16, 10, None),
    "letter": (20000, 16, 26, 16000),
    "shuttle": (58000, 9, 7, 43500),
}


@pytest.mark.parametrize("name", DATASETS)
def test_a_set_has_its_published_size_and_reads_the_same_as_a_file(name):
    table = load_dataset(name)
    assert (*table.X.shape, table.y.nunique(), table.n_train) == PUBLISHED[name]
    as_file = read_table(name, target="class")
    assert as_file.X.equals(table.X)
    assert as_file.y.equals(table.y)
    assert (as_file.n_train, as_file.layout) == (table.n_train, table.layout)


def test_an_unknown_name_lists_the_sets():
    with pytest.raises(ValueError, match="iris, wine"):
        load_dataset("irises")


def test_a_file_wins_over_a_set_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(read_table("iris").y) == 150
    written(tmp_path, plants(), "iris")
    assert len(read_table("iris").y) == 30
