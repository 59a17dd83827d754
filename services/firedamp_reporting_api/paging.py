"""Lists, a page at a time. A cursor is the key of the last item, so rows added meanwhile shift nothing."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from fastapi import Depends, Query
from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Row, Select, tuple_

from firedamp.errors import InputError
from firedamp_presentation.language import _

MAX_PAGE_ITEMS = 1000
ItemT = TypeVar("ItemT")
_KEY_TYPES = {
    int: Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)],
    str: Annotated[str, msgspec.Meta(pattern=r"^[^\0]*$")],
}


class Page(BaseModel, Generic[ItemT]):
    items: list[ItemT]
    next: str | None = None


@dataclass(frozen=True)
class Pager:
    cursor: str | None = None
    limit: int = MAX_PAGE_ITEMS

    def fetch(
        self,
        connection: Connection,
        query: Select[*tuple[Any, ...]],
        keys: Sequence[ColumnElement[Any]],
        item: Callable[[Row[*tuple[Any, ...]]], ItemT],
        descending: bool = False,
    ) -> Page[ItemT]:
        """`keys` are columns of the query, integer or text, that together tell its rows apart."""
        if after := self.after(*(key.type.python_type for key in keys)):
            query = query.where(tuple_(*keys) < after if descending else tuple_(*keys) > after)
        query = query.order_by(None).order_by(*(key.desc() if descending else key for key in keys))
        rows = connection.execute(query.limit(self.limit + 1)).all()
        page = self.page(rows, lambda row: [row._mapping[key] for key in keys])
        return Page(items=[item(row) for row in page.items], next=page.next)

    def cut(self, items: Iterable[ItemT], key: Callable[[ItemT], str]) -> Page[ItemT]:
        """A page of a short list that is already in memory."""
        after = self.after(str)
        rest = sorted((item for item in items if not after or key(item) > after[0]), key=key)
        return self.page(rest, lambda item: [key(item)])

    def after(self, *types: type) -> tuple[Any, ...] | None:
        """The key of the last item of the previous page."""
        if not self.cursor:
            return None
        key_type: Any = tuple.__class_getitem__(tuple(_KEY_TYPES[kind] for kind in types))
        try:
            return tuple(msgspec.msgpack.decode(urlsafe_b64decode(self.cursor + "=="), type=key_type))
        except (ValueError, msgspec.DecodeError):
            raise InputError("cursor: " + _("this is not the 'next' of a page of this list.")) from None

    def page(self, items: Sequence[ItemT], key: Callable[[ItemT], Sequence[int | str]]) -> Page[ItemT]:
        """From the items that follow `after`, of which there are more than `limit` if another page follows."""
        if len(items) <= self.limit:
            return Page(items=list(items))
        cursor = urlsafe_b64encode(msgspec.msgpack.encode(key(items[self.limit - 1])))
        return Page(items=list(items[: self.limit]), next=cursor.rstrip(b"=").decode())


async def _pager(
    cursor: Annotated[str | None, Query(max_length=2000, description="The `next` of the previous page.")] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_ITEMS)] = 200,
) -> Pager:
    return Pager(cursor, limit)


Paging = Annotated[Pager, Depends(_pager)]
