import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from m3rec_jobs.query.output import write_csv


@given(st.text(alphabet='=+-@\t\r\n ,;"1a.', max_size=6))
def test_write_csv_never_writes_a_formula(text):
    buffer = io.StringIO(newline="")
    write_csv(["x"], [[text]], buffer)
    buffer.seek(0)
    _, (cell,) = csv.reader(buffer)
    assert cell in (text, f"'{text}")
    if cell.lstrip().startswith(("=", "+", "-", "@")):
        float(cell)  # raises ValueError unless the cell is a signed number
