"""No result changes by accident. See golden.py."""

import golden
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from rayagents.catalogue.built_in import built_in

KEPT = pq.read_table(golden.FILE)


@pytest.mark.parametrize("protocol", built_in())
def test_rows_are_the_golden_ones(protocol):
    kept = KEPT.filter(pc.field("protocol") == protocol)
    if not len(kept):
        pytest.skip("a new protocol: keep its rows with `python tests/golden.py`")
    assert golden.rows_of(protocol).select(kept.column_names).to_pylist() == kept.to_pylist()


def test_the_golden_rows_cover_every_kind_of_rewards():
    assert set(KEPT["rewards"].to_pylist()) == set(golden.REWARDS)
