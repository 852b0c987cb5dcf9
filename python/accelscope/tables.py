"""The tables of the SQLite export, read as they are needed."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    import pandas

Value = int | float | str | None
Connect = Callable[[], sqlite3.Connection]

# Types that allow nulls. With NumPy's, one null would make a column of floats, and those round a
# time in nanoseconds.
_PANDAS_TYPES = {"INTEGER": "Int64", "REAL": "Float64", "TEXT": "string"}


def _distinct(names: list[str]) -> tuple[str, ...]:
    """The columns of a join can share a name. Later ones get ":1" and so on, as in SQLite."""
    return tuple(
        f"{name}:{earlier}" if (earlier := names[:index].count(name)) else name
        for index, name in enumerate(names)
    )


class Table:
    """A table, or the result of a query. Iterating gives each row as a dict."""

    def __init__(
        self,
        connect: Connect,
        query: str,
        parameters: Sequence[Value] = (),
        declared_types: dict[str, str] | None = None,
    ) -> None:
        self._connect = connect
        self._query = query.rstrip("; \n")
        self._parameters = parameters
        self._declared_types = declared_types or {}
        with closing(connect()) as database:
            description = database.execute(self._query, parameters).description or ()
        self.columns: tuple[str, ...] = _distinct([column[0] for column in description])

    def _rows(self, query: str) -> Iterator[tuple[Value, ...]]:
        with closing(self._connect()) as database:
            yield from database.execute(query, self._parameters)

    def __iter__(self) -> Iterator[dict[str, Value]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self._rows(self._query))

    def __len__(self) -> int:
        ((count,),) = self._rows(f"SELECT count(*) FROM ({self._query}\n)")
        return cast(int, count)

    def __repr__(self) -> str:
        return f"<Table of {', '.join(self.columns)}>"

    def to_pandas(self) -> pandas.DataFrame:
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_pandas needs pandas: pip install pandas") from error
        columns = list(zip(*self._rows(self._query), strict=True)) or [()] * len(self.columns)
        types = (_PANDAS_TYPES.get(self._declared_types.get(name, "")) for name in self.columns)
        arrays = map(pandas.array, map(list, columns), types)
        return pandas.DataFrame(dict(zip(self.columns, arrays, strict=True)))


def tables_in(connect: Connect) -> dict[str, Table]:
    types: dict[str, dict[str, str]] = {}
    with closing(connect()) as database:
        for table, column, declared in database.execute(
            "SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.type IN ('table', 'view')"
        ):
            types.setdefault(table, {})[column] = declared
    return {name: Table(connect, f'SELECT * FROM "{name}"', (), types[name]) for name in types}
