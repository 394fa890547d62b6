import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from ecoc.data._profile import Column

CELLS = st.sampled_from(["a", " a", "b", "B ", "é", "e\u0301", "", "?", None])


@given(cells=st.lists(CELLS, min_size=1, max_size=12), dtype=st.sampled_from([object, "string"]))
def test_a_text_column_is_counted_as_its_cleaned_cells_are(cells, dtype):
    column = Column("x", pd.Series(cells, dtype=dtype), ".")
    text = column.text
    assert column.codes.tolist() == pd.factorize(text)[0].tolist()
    assert list(column.counts.items()) == list(text.value_counts(sort=False).items())
    assert (column.n_filled, column.n_labels) == (text.count(), text.nunique())
