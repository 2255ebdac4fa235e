import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstore_objects import ObjectStore, Partitions, TableReader, TableWriter, canonical, partitions
from strategies import ids, json_values


@pytest.fixture
def store(tmp_path):
    return ObjectStore(tmp_path / "store")


def write(store, rows, bits, batch=1000):
    with store.writing() as writer, Partitions() as held:
        for start in range(0, len(rows), batch):
            part = rows[start : start + batch]
            held.add({name: [row.get(name) for row in part] for name in set().union(*part)})
        tables = TableWriter(writer, bits)
        for chunk in held.chunks(bits):
            tables.add_encoded(chunk)
        name, _ = tables.finish()
    return TableReader(store, name)


@given(
    values=st.dictionaries(ids, st.dictionaries(st.sampled_from("xyz"), json_values), max_size=8),
    bits=st.integers(0, 2),
    random=st.randoms(),
)
def test_rows_come_back_whatever_their_order_batches_and_spills(store, monkeypatch, values, bits, random):
    rows = [{"id": row_id, **fields} for row_id, fields in values.items()]
    whole = write(store, rows, 0)
    random.shuffle(rows)
    with monkeypatch.context() as patch:
        patch.setattr(partitions, "_MEMORY_BYTES", 30)
        table = write(store, rows, bits, batch=2)
    table.check()
    assert table.table.digest == whole.table.digest
    for row in rows:
        [found] = table.find(row["id"])
        assert all(canonical.same(found.get(name), row.get(name)) for name in ("id", *"xyz"))


def test_one_changed_value_costs_one_chunk(store):
    rows = [{"id": str(n), "input": f"q{n}", "expected": n} for n in range(5000)]
    write(store, rows, 4)
    before = set(store.hashes())
    rows[7]["expected"] = "corrected"
    write(store, rows, 4)
    assert sorted(store.read(name)[0] for name in set(store.hashes()) - before) == ["chunk", "table"]


@pytest.mark.parametrize("bits", [0, 2, 3])
def test_tables_that_are_cut_differently_line_up(store, bits):
    rows = [{"id": str(n)} for n in range(100)]
    table, other = write(store, rows, 2), write(store, rows, bits)
    for number in other.chunk_numbers:
        assert set(other.read("id", number)) <= set(table.covering(number, bits, ["id"])["id"])
