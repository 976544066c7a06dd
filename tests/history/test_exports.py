import csv
import io

from service.history.exports import export_piece
from service.history.filters import Filters
from service.history.queries import STREAMED_AT_ONCE, History
from tests.history.made_up import AWKWARD, BERLIN, defect, record, verdict


def exported(history, kind, before=None):
    content, following = export_piece(history, Filters(), kind, before)
    return content + (exported(history, kind, following) if following else b"")


def table(history):
    return list(csv.DictReader(io.StringIO(exported(history, "csv").decode("utf-8-sig"), newline="")))


def test_every_row_comes_once_across_pieces(engine):
    history = History(engine, BERLIN, "north")
    assert (exported(history, "jsonl"), table(history)) == (b"", [])
    made = record(engine, [verdict() for _ in range(2 * STREAMED_AT_ONCE)])[::-1]
    assert exported(history, "jsonl").decode().splitlines() == [one.model_dump_json() for one in made]
    rows = table(history)
    assert [row["id"] for row in rows] == [one.id for one in made]
    assert rows[0] | {"station": "north", "shift": "late", "local_time": "2026-10-23 14:00:00"} == rows[0]


def test_text_is_no_formula_and_can_be_had_back(engine):
    texts = [*AWKWARD, "+1", "-1", "@x", " =1", "'=1", 'a,"b"\n=c']
    record(
        engine, [verdict("reject", part_id=text, lot=text, defects=[defect(text)], reasons=[text]) for text in texts]
    )
    for text, row in zip(texts[::-1], table(History(engine)), strict=True):
        assert not any(cell.strip().startswith(("=", "+", "-", "@")) for cell in row.values())
        assert {row[name].removeprefix("'") for name in ("part_id", "lot", "labels", "reasons")} == {text}
