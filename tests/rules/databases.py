"""Four real databases behind one interface. The servers run on a socket of their own, with no network."""

import glob
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import psycopg
import pymysql
import pytest
from sqlglot import exp

# The type of each kind of column, in SQLite, DuckDB, PostgreSQL and MariaDB.
TYPES = {
    "text": ("TEXT", "VARCHAR", "text", "VARCHAR(200)"),
    "loose text": ("TEXT COLLATE NOCASE", "VARCHAR COLLATE NOCASE.NOACCENT", "char(200)", "TEXT"),
    "double": ("REAL", "DOUBLE", "double precision", "DOUBLE"),
    "float32": ("REAL", "FLOAT", "real", "FLOAT"),
    "decimal": ("NUMERIC", "DECIMAL(38, 20)", "numeric(38, 20)", "DECIMAL(38, 20)"),
    "integer": ("INTEGER", "BIGINT", "bigint", "BIGINT"),
    "boolean": ("BOOLEAN", "BOOLEAN", "boolean", "BOOLEAN"),
    "date": ("DATE", "DATE", "date", "DATE"),
    "timestamp": ("TIMESTAMP", "TIMESTAMP", "timestamp", "DATETIME(6)"),
}
DIALECTS = "sqlite", "duckdb", "postgres", "mysql"


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self._cursor = dialect, connection.cursor()

    def decisions(self, rule, columns):
        """`columns` has the kind, or the type, and the values of each."""
        self.store(columns)
        self._cursor.execute(f"SELECT {rule.to_sql(self.dialect)} FROM cases ORDER BY place")
        return [row[0] for row in self._cursor.fetchall()]

    def store(self, columns):
        number, mark = DIALECTS.index(self.dialect), "?" if self.dialect in DIALECTS[:2] else "%s"
        names = (exp.column(name, quoted=True).sql(self.dialect) for name in columns)
        types = (TYPES[kind][number] if kind in TYPES else kind for kind, _ in columns.values())
        declared = ", ".join(f"{name} {kind}" for name, kind in zip(names, types, strict=True))
        self._cursor.execute("DROP TABLE IF EXISTS cases")
        self._cursor.execute(f"CREATE TEMPORARY TABLE cases (place INTEGER, {declared})")
        rows = list(enumerate(zip(*(values for _, values in columns.values()), strict=True)))
        marks = ", ".join([f"({', '.join([mark] * (1 + len(columns)))})"] * len(rows))
        cells = [self._bound(cell) for place, row in rows for cell in (place, *row)]
        self._cursor.execute(f"INSERT INTO cases VALUES {marks}", cells)

    def _bound(self, cell):
        """As pandas would pass it on."""
        plain = cell.item() if hasattr(cell, "item") else cell
        return (
            str(plain)
            if self.dialect == "sqlite" and not isinstance(plain, str | int | float | None)
            else plain
        )


@contextmanager
def opened(dialect):
    with (
        tempfile.TemporaryDirectory() as folder,  # a socket's path must be short, which pytest's are not
        {"postgres": _postgres, "mysql": _mysql}.get(dialect, _embedded)(dialect, Path(folder)) as connection,
    ):
        yield Database(dialect, connection)


def _embedded(dialect, _):
    return closing(sqlite3.connect(":memory:") if dialect == "sqlite" else duckdb.connect())


@contextmanager
def _postgres(_, folder):
    initdb = _program(["initdb"], "PostgreSQL", *glob.glob("/usr/lib/postgresql/*/bin"))
    user = _owner(folder)
    options = "--no-sync", "--auth=trust", "--username=tests", "--encoding=UTF8", "--no-locale"
    subprocess.run(
        [initdb, *options, folder / "data"], check=True, capture_output=True, cwd=folder, user=user
    )
    command = [
        Path(initdb).resolve().with_name("postgres"),
        "-F",
        "-D",
        folder / "data",
        "-k",
        folder,
        "-h",
        "",
    ]
    with _served(
        command,
        folder,
        user,
        lambda: psycopg.connect(host=str(folder), user="tests", dbname="postgres", autocommit=True),
    ) as connection:
        yield connection


@contextmanager
def _mysql(_, folder):
    server = _program(["mysqld", "mariadbd"], "MariaDB or MySQL", "/usr/sbin")
    user, socket, data = _owner(folder), str(folder / "socket"), folder / "data"
    command = [server, "--no-defaults", f"--datadir={data}", f"--socket={socket}", "--skip-networking"]
    if "MariaDB" in subprocess.run([server, "--version"], capture_output=True, text=True).stdout:
        command += [f"--datadir={folder}", "--skip-grant-tables", "--character-set-server=utf8mb4"]
    else:
        subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True, user=user)
        command.append("--mysqlx=OFF")
    with _served(
        command, folder, user, lambda: pymysql.connect(unix_socket=socket, user="root")
    ) as connection:
        connection.query("CREATE DATABASE tests")
        connection.select_db("tests")
        yield connection


def _program(names, product, *folders):
    path = os.pathsep.join([os.environ["PATH"], *folders])
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    return found or pytest.skip(f"{product} is not installed: there is no `{names[0]}`")


def _owner(folder):
    """Neither server runs as root."""
    if os.geteuid():
        return None
    shutil.chown(folder, "nobody")
    return "nobody"


@contextmanager
def _served(command, folder, user, connect):
    with (
        open(folder / "log", "w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, user=user) as server,
    ):
        try:
            with closing(_once_up(connect, server, folder / "log")) as connection:
                yield connection
        finally:
            server.terminate()


def _once_up(connect, server, log):
    deadline = time.monotonic() + 60
    while True:
        try:
            return connect()
        except (psycopg.OperationalError, pymysql.OperationalError):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
