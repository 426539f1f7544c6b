"""Builds the lending library: `python build.py OUTPUT.sqlite`. Everyone in it is made up."""

import random
import sqlite3
import sys
from contextlib import closing
from datetime import date, timedelta

LAST_DAY = date(2026, 1, 15)
LOAN_DAYS = 21
FINE_PER_DAY = 0.25

SCHEMA = """
CREATE TABLE branches (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    opened_year INTEGER NOT NULL
);
CREATE TABLE authors (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    country TEXT NOT NULL,
    birth_year INTEGER
);
CREATE TABLE books (
    id INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    author_id INTEGER NOT NULL REFERENCES authors (id),
    genre TEXT NOT NULL,
    year INTEGER NOT NULL,
    pages INTEGER NOT NULL,
    price REAL NOT NULL
);
CREATE TABLE members (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    city TEXT NOT NULL,
    email TEXT UNIQUE,
    join_date TEXT NOT NULL,
    referred_by INTEGER REFERENCES members (id)
);
CREATE TABLE loans (
    id INTEGER PRIMARY KEY,
    book_id INTEGER NOT NULL REFERENCES books (id),
    member_id INTEGER NOT NULL REFERENCES members (id),
    branch_id INTEGER NOT NULL REFERENCES branches (id),
    loan_date TEXT NOT NULL,
    due_date TEXT NOT NULL,
    return_date TEXT,
    fine REAL
);
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY,
    book_id INTEGER NOT NULL REFERENCES books (id),
    member_id INTEGER NOT NULL REFERENCES members (id),
    rating INTEGER NOT NULL CHECK (rating BETWEEN 1 AND 5)
);
"""


def listed(text):
    return [item.strip() for item in text.split(",")]


BRANCHES = {
    "Central": 1921,
    "Riverside": 1964,
    "Old Town": 1938,
    "Harbour": 1987,
    "Hillcrest": 2009,
}
FIRST_NAMES = listed("""Ada, Amara, André, Björn, Chloé, Dmitri, Elena, Farid, Grace, Hana, Inés,
    Jonas, Kenji, Leila, Marta, Noah, Omar, Priya, Renée, Søren, Tomás, Una, Wei, Zoë""")
LAST_NAMES = listed("""Abara, Bergström, Castillo, Dubois, Eriksen, Fontaine, García, Haddad, Ito,
    Jansen, Kowalski, Lindqvist, Müller, Novák, O'Brien, Patel, Rossi, Silva, Tanaka, Whitlock""")
COUNTRIES = listed("France, Japan, Nigeria, Canada, Brazil, Sweden, India, Ireland")
CITIES = listed("London, Bristol, Leeds, York, Oxford, Bath")
GENRES = listed("Mystery, Fantasy, Romance, History, Science, Biography, Travel, Poetry")
ADJECTIVES = listed("""Silent, Hidden, Last, Golden, Winter, Broken, Distant, Paper, Midnight, Salt,
    Crimson, Quiet, Burning, Hollow, Northern, Glass, Forgotten, Wild, Iron, Painted""")
NOUNS = listed("""River, Garden, Harbour, Orchard, Letter, Mountain, Café, Island, Lantern, Bridge,
    Atlas, Winter's Tale, Compass, Meadow, Clock, Voyage, Library, Tide, Road, Façade""")

# Of Python's generator, only random() is promised to give the same numbers in every release.
chance = random.Random(7).random


def between(low, high):
    return low + int(chance() * (high - low + 1))


def any_of(items):
    return items[between(0, len(items) - 1)]


def favouring_first(items):
    return items[int(chance() ** 1.6 * len(items))]


def several(count, items):
    return sorted(items, key=lambda _: chance())[:count]


def day_between(first, last):
    return first + timedelta(between(0, (last - first).days))


def make_authors():
    names = several(60, [f"{first} {last}" for first in FIRST_NAMES for last in LAST_NAMES])
    return [
        (id, name, favouring_first(COUNTRIES), between(1925, 1965) if chance() > 0.1 else None)
        for id, name in enumerate(names, 1)
    ]


def make_books(authors):
    titles = several(296, [f"The {adjective} {noun}" for adjective in ADJECTIVES for noun in NOUNS])
    titles += titles[100:104]  # Different books may share a title.
    published = authors[:-4]
    return [
        (
            id,
            title,
            favouring_first(published)[0],
            favouring_first(GENRES),
            between(1985, 2024),
            between(80, 920),
            between(5, 39) + any_of([0, 0.5, 0.99]),
        )
        for id, title in enumerate(titles, 1)
    ]


def make_members():
    days = sorted(day_between(date(2020, 1, 1), LAST_DAY) for _ in range(250))
    return [
        (
            id,
            f"{any_of(FIRST_NAMES)} {any_of(LAST_NAMES)}",
            favouring_first(CITIES),
            f"reader{id}@example.org" if chance() > 0.12 else None,
            str(joined),
            between(1, id - 1) if id > 10 and chance() < 0.25 else None,
        )
        for id, joined in enumerate(days, 1)
    ]


def make_loans(books, members):
    borrowed = several(288, books)
    borrowers = [member for member in members if member[0] % 29]
    days = sorted(day_between(date(2024, 1, 1), LAST_DAY) for _ in range(2400))
    loans = []
    for id, lent in enumerate(days, 1):
        member = favouring_first([member for member in borrowers if member[4] <= str(lent)])
        due = lent + timedelta(LOAN_DAYS)
        back = lent + timedelta(between(2, 28))
        is_out = back > LAST_DAY or chance() < 0.01
        fine = (back - due).days * FINE_PER_DAY if back > due and not is_out else None
        book, branch = favouring_first(borrowed), favouring_first(range(1, len(BRANCHES) + 1))
        dates = (str(lent), str(due), None if is_out else str(back))
        loans.append((id, book[0], member[0], branch, *dates, fine))
    return loans


def make_reviews(loans):
    read = sorted({(loan[1], loan[2]) for loan in loans if loan[6]})
    return [
        (id, book, member, favouring_first([4, 5, 3, 2, 1]))
        for id, (book, member) in enumerate(several(600, read), 1)
    ]


def build(path):
    authors = make_authors()
    books = make_books(authors)
    members = make_members()
    loans = make_loans(books, members)
    tables = {
        "branches": [(id, *branch) for id, branch in enumerate(BRANCHES.items(), 1)],
        "authors": authors,
        "books": books,
        "members": members,
        "loans": loans,
        "reviews": make_reviews(loans),
    }
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(f"PRAGMA foreign_keys = ON; {SCHEMA}")
        for table, rows in tables.items():
            places = ", ".join("?" * len(rows[0]))
            connection.executemany(f"INSERT INTO {table} VALUES ({places})", rows)


if __name__ == "__main__":
    build(sys.argv[1])
