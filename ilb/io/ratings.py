"""A file of ratings, in any MovieLens or Amazon layout, as a sparse matrix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array

from ilb.errors import require
from ilb.io.tables import Column, Expected, Table, key, read_table
from ilb.io.tables.ids import Codes, ids
from ilb.io.tables.numbers import numbers

TITLES = ("ratings", "u.data", "rating", "reviews")
LAYOUTS = ("auto", "user_first", "item_first")
# Each in order of preference: Amazon's 2023 files have both parent_asin and asin.
_NAMES = {
    "user": ("userid", "reviewerid", "user", "customerid", "uid", "reviewer", "customer", "useridx"),
    "item": (
        *("parentasin", "itemid", "movieid", "asin", "productid", "item", "movie", "product"),
        *("bookid", "isbn", "businessid", "iid", "itemidx"),
    ),
    "rating": ("rating", "overall", "ratings", "stars", "starrating", "bookrating", "score"),
}


@dataclass(frozen=True)
class Ratings:
    """Users by items, both sorted by id, so that the order of the file's rows does not matter."""

    matrix: csr_array
    users: list[str]
    items: list[str]


def read_ratings(
    source: object,
    layout: str = "auto",
    user_column: str | None = None,
    item_column: str | None = None,
    rating_column: str | None = None,
    decimal: str | None = None,
) -> Ratings:
    """A user's several ratings of one item are averaged."""
    require(layout in LAYOUTS, f"instance.layout must be one of {', '.join(LAYOUTS)}, not {layout!r}")
    chosen = {"user": user_column, "item": item_column, "rating": rating_column}
    given = {key(name) for name in chosen.values() if name and not name.isdigit()}
    known = given.union(*_NAMES.values())

    def keep(names: Sequence[str]) -> Sequence[int]:
        keys = set(map(key, names))
        if any(name and name.isdigit() for name in chosen.values()):
            return range(len(names))
        if given <= keys and all(chosen[role] or keys.intersection(_NAMES[role]) for role in chosen):
            return [n for n, name in enumerate(names) if key(name) in known]
        return range(len(names) if any(names) or any(chosen.values()) else min(4, len(names)))

    table = read_table(source, Expected(TITLES, known, keep=keep, decimal=decimal))
    user, item, rating = _columns(table, chosen, layout)
    values = numbers(rating).astype(np.float64, copy=False)
    if (large := np.abs(values) > 1e6).any():
        rating.fail(
            int(large.argmax()), "is too large for a rating; name the column with instance.rating_column"
        )
    if (
        not (table.headed or rating_column)
        and len(np.unique(values[:10_000])) > 101
        and not (values % 1).any()
    ):
        table.fail(
            "its third column does not look like ratings; number the right one with instance.rating_column"
        )
    (users, rows), (items, columns) = _sorted_ids(user), _sorted_ids(item)
    # The text is most of the memory.
    table.columns.clear()
    del table, user, item, rating
    shape = (len(users), len(items))
    matrix = coo_array((values, (rows, columns)), shape=shape).tocsr()
    if matrix.nnz < len(values):
        matrix.data /= coo_array((np.ones(len(values), np.int32), (rows, columns)), shape=shape).tocsr().data
    return Ratings(matrix, users, items)


def _sorted_ids(column: Column) -> tuple[list[str], Codes]:
    texts, codes = ids(column, markers=True)
    # A column that passed for numbers may have 1234.0 or 1,234 for 1234.
    plain = [text.removesuffix(".0") for text in texts] if all(t.endswith(".0") for t in texts) else texts
    if all(re.fullmatch(r"\d{1,3}([,. ]\d{3})*", text) for text in plain):
        plain = [re.sub(r"\D", "", text) for text in plain]
    order = sorted(range(len(plain)), key=lambda n: (len(plain[n]), plain[n]))
    return [plain[n] for n in order], np.argsort(order).astype(np.int32)[codes]


def _columns(table: Table, chosen: dict[str, str | None], layout: str) -> list[Column]:
    found = {role: table.pick(name, f"{role}_column") for role, name in chosen.items() if name}
    by_position = not table.headed or (layout != "auto" and not table.named(set().union(*_NAMES.values())))
    if by_position and len(found) < 3:
        columns = [column for column in table.columns if not column.is_index]
        if len(columns) < 3:
            table.fail(f"ratings need a user, an item and a rating, but {table.contents()}")
        if "user" in found or "item" in found:
            layout = (
                "item_first"
                if found.get("item") is columns[0] or found.get("user") is columns[1]
                else "user_first"
            )
        elif layout == "auto":
            layout = _layout(table)
        roles = ("item", "user", "rating") if layout == "item_first" else ("user", "item", "rating")
        found = {**dict(zip(roles, columns, strict=False)), **found}
    for role, names in _NAMES.items():
        if role not in found:
            name = next((name for name in names if table.named({name})), None)
            if name is None:
                table.fail(f"no column of {role}s; {table.contents()}. Name it with instance.{role}_column")
            found[role] = table.pick(name, f"{role}_column")
    if len({id(column) for column in found.values()}) < 3:
        table.fail("the user, the item and the rating must be three different columns")
    return [found[role] for role in _NAMES]


def _layout(table: Table) -> str:
    """Amazon's 2018 files put the item first and have no header, but their ids give them away."""
    left, right = (column.head(2000) for column in table.columns[:2])
    for looks_like, layouts in (
        (_is_asin, ("item_first", "user_first")),
        (_is_reviewer, ("user_first", "item_first")),
    ):
        in_left, in_right = (sum(map(looks_like, cells)) > 0.8 * len(cells) for cells in (left, right))
        if in_left != in_right:
            return layouts[in_right]
    if not _is_movielens(table):
        table.fail(
            "it has no header, and its ids do not show which column holds the users; set "
            "instance.layout=user_first or instance.layout=item_first"
        )
    return "user_first"


def _is_movielens(table: Table) -> bool:
    """Its files with no header have :: or tabs between a user, an item, a rating and a Unix time."""
    times = [cell for column in table.columns[3:] for cell in column.head()]
    stamped = bool(times) and all(re.fullmatch(r"\d{9,10}", cell) for cell in times)
    numbered = all(cell.isdigit() for column in table.columns[:2] for cell in column.head())
    return numbered and (table.separator == "::" or (table.separator == "\t" and stamped))


def _is_asin(text: str) -> bool:
    """An Amazon product: B and nine characters, or a book's ten-digit ISBN."""
    if re.fullmatch(r"[0-9]{9}[0-9X]", text):
        return sum(n * (10 if digit == "X" else int(digit)) for n, digit in enumerate(text, 1)) % 11 == 0
    return bool(re.fullmatch(r"B[0-9A-Z]{9}", text))


def _is_reviewer(text: str) -> bool:
    return bool(re.fullmatch(r"A[0-9A-Z]{10,}", text))
