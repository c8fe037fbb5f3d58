import sqlite3

SCHEMA = """
CREATE TABLE IF NOT EXISTS bicycles (id INTEGER PRIMARY KEY, daily_cents INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS rentals (bicycle INTEGER PRIMARY KEY, days INTEGER NOT NULL, cents INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS receipts (bicycle INTEGER NOT NULL, cents INTEGER NOT NULL);
INSERT OR IGNORE INTO bicycles VALUES (1, 1000);
"""


def connect(path: str = "rentals.db") -> sqlite3.Connection:
    database = sqlite3.connect(path)
    database.executescript(SCHEMA)
    return database
