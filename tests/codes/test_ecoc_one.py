import numpy as np
import pytest
from support.layouts import accuracy, fitted, on_a_line, spots

from ecoc import design_code
from ecoc.codes import ECOCOne


def test_the_added_column_opposes_the_most_confused_pair():
    def layout(seed):  # Classes 1 and 2 lie side by side, with others all around them.
        centres = [(-9, 0), (0, 0), (1, 0), (9, 0), (0, 9), (0, -9)]
        return spots(centres, range(6), spread=[0.1, 1], seed=seed)

    book = fitted(ECOCOne(max_added=1, target_error=0), layout).code_book_
    np.testing.assert_array_equal(book[:, :6], design_code("ova", 6))
    assert book[1, 6] * book[2, 6] == -1


def test_added_columns_mend_one_vs_all():
    assert accuracy(ECOCOne(target_error=0), on_a_line) > accuracy("ova", on_a_line) + 0.05


def test_each_added_column_lowers_the_error():
    design = fitted(ECOCOne(target_error=0), on_a_line).code_
    assert len(design.errors_) - 1 == design.n_columns_ - 6 > 0
    assert (np.diff(design.errors_) < 0).all()


@pytest.mark.parametrize("stop", [{"max_added": 0}, {"target_error": 0.9}])
def test_the_budget_and_the_target_each_stop_the_search(stop):
    assert fitted(ECOCOne(**stop), on_a_line).code_book_.shape == (6, 6)
