"""Tell a corrected list of sources from another list that merely has the same file name."""

import pyarrow as pa
import pyarrow.compute as pc


def is_new_edition(table: pa.Table, earlier: pa.Table) -> bool:
    """Whether it repeats most of the earlier list's positions."""
    repeated = pc.is_in(earlier["ra_deg"], table["ra_deg"].drop_null())
    return pc.sum(repeated).as_py() > pc.count(earlier["ra_deg"]).as_py() / 2
