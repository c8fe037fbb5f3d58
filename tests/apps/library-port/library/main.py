import uvicorn
from fastapi import FastAPI

from library import loans, reminders

app = FastAPI()
app.include_router(loans.router)


def main() -> None:
    reminders.scheduler.start()
    uvicorn.run(app)


if __name__ == "__main__":
    main()
