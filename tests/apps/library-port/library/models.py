from datetime import date

from sqlalchemy import ForeignKey
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


class Base(DeclarativeBase):
    pass


class Book(Base):
    __tablename__ = "books"

    isbn: Mapped[str] = mapped_column(primary_key=True)
    copies_on_shelf: Mapped[int]

    def take_copy(self) -> None:
        if self.copies_on_shelf == 0:
            raise ValueError("Every copy is on loan")
        self.copies_on_shelf -= 1


class Member(Base):
    __tablename__ = "members"

    id: Mapped[int] = mapped_column(primary_key=True)
    email: Mapped[str]
    fines_in_cents: Mapped[int]

    def owes_more_than(self, cents: int) -> bool:
        return self.fines_in_cents > cents


class Loan(Base):
    __tablename__ = "loans"

    id: Mapped[int] = mapped_column(primary_key=True)
    member_id: Mapped[int] = mapped_column(ForeignKey("members.id"))
    book_isbn: Mapped[str] = mapped_column(ForeignKey("books.isbn"))
    due_on: Mapped[date]
    member: Mapped[Member] = relationship()
    book: Mapped[Book] = relationship()
