from datetime import date

from apscheduler.schedulers.background import BackgroundScheduler
from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from library import notices
from library.database import engine
from library.models import Loan

scheduler = BackgroundScheduler()


@scheduler.scheduled_job("cron", day_of_week="mon", hour=8)
def remind() -> None:
    with Session(engine) as session:
        overdue = select(Loan).options(joinedload(Loan.member), joinedload(Loan.book)).where(Loan.due_on < date.today())
        for loan in session.scalars(overdue):
            notices.send(loan.member, "A book of yours is overdue.")
