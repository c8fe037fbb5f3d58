import sqlite3

from rentals.pricing import price_in_cents

MAX_DAYS = 28


class Refused(Exception):
    pass


def rent(database: sqlite3.Connection, bicycle: int, days: int) -> int:
    if not 1 <= days <= MAX_DAYS:
        raise Refused("A rental lasts from 1 to 28 days")
    found = database.execute("SELECT daily_cents FROM bicycles WHERE id = ?", (bicycle,)).fetchone()
    if found is None:
        raise Refused("There is no such bicycle")
    if database.execute("SELECT 1 FROM rentals WHERE bicycle = ?", (bicycle,)).fetchone():
        raise Refused("The bicycle is out")
    cents = price_in_cents(found[0], days)
    database.execute("INSERT INTO rentals (bicycle, days, cents) VALUES (?, ?, ?)", (bicycle, days, cents))
    database.execute("INSERT INTO receipts (bicycle, cents) VALUES (?, ?)", (bicycle, cents))
    return cents


def take_back(database: sqlite3.Connection, bicycle: int) -> None:
    database.execute("DELETE FROM rentals WHERE bicycle = ?", (bicycle,))
