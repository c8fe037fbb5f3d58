from datetime import date, timedelta
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from library import notices
from library.database import get_session
from library.models import Book, Loan, Member

LOAN_DAYS = 21
MAX_FINES_IN_CENTS = 1000

router = APIRouter(prefix="/loans")


class LoanRequest(BaseModel):
    member_id: int
    isbn: str = Field(pattern=r"^\d{13}$")


@router.post("/")
def borrow(request: LoanRequest, session: Annotated[Session, Depends(get_session)]) -> dict[str, int]:
    member = session.get(Member, request.member_id)
    if member is None:
        raise HTTPException(status_code=404)
    if member.owes_more_than(MAX_FINES_IN_CENTS):
        raise HTTPException(status_code=409, detail="Fines must be paid first")
    book = session.get(Book, request.isbn)
    if book is None:
        raise HTTPException(status_code=404)
    book.take_copy()
    earlier = session.scalars(select(Loan).where(Loan.member_id == member.id)).all()
    loan = Loan(member_id=member.id, book_isbn=book.isbn, due_on=date.today() + timedelta(days=LOAN_DAYS))
    session.add(loan)
    session.commit()
    notices.send(member, f"Your book is due in {LOAN_DAYS} days.")
    return {"id": loan.id, "open_loans": len(earlier) + 1}
