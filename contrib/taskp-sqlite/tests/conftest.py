import sqlite3
from contextlib import closing

import pytest


@pytest.fixture
def shop(project):
    """The path of shop.db, in the project."""
    path = project.root / "shop.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("""
            CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, total);
            INSERT INTO orders VALUES (1, 'Ann', 5), (2, 'O''Neil', 20), (3, '007', NULL);
            CREATE VIRTUAL TABLE notes USING fts5(body);
            INSERT INTO notes VALUES ('late parcel');
        """)
    return path
