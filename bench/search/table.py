"""How PostgreSQL holds, indexes and searches the messages."""

from pathlib import Path

from bench import history, load, pages
from bench.peers import postgres
from bench.peers.postgres import Postgres
from bench.search.queries import Row
from bench.search.workspace import ACCOUNTS, LIMIT, Workspace

ACCOUNT_COLUMN = f"""ALTER TABLE messages
    SET UNLOGGED,
    SET (autovacuum_enabled = false),
    ADD account_id bigint GENERATED ALWAYS AS (channel_id % {ACCOUNTS}) STORED;"""

# A new table, because ALTER TABLE would compute the column on one core. The configuration `simple`
# has no stemming and no stop words, like Levee.
VECTORS = """SET parallel_tuple_cost = 0;
CREATE TABLE searchable WITH (autovacuum_enabled = false) AS
    SELECT *, to_tsvector('simple', content) AS words FROM messages;"""
BTREES = """CREATE UNIQUE INDEX by_channel ON searchable (channel_id, id);
CREATE INDEX by_account ON searchable (account_id, id);"""
GIN = """CREATE EXTENSION btree_gin;
CREATE INDEX by_words ON searchable USING gin (account_id, channel_id, words);"""

SEARCH = f"""SELECT channel_id, id, author_id, content, edited_at, reply_to, metadata
    FROM searchable WHERE {{}}_id = $1 AND words @@ $2::tsquery ORDER BY id DESC LIMIT {LIMIT}"""

SESSION = {
    "statement_timeout": "5s",
    "work_mem": "64MB",  # So that a bitmap of rows stays exact.
    "max_parallel_workers_per_gather": "0",  # The searches keep every core busy as it is.
}

# The settings that bring about each plan. A generic plan is made once, and not for each search.
PLANS = {
    "GIN, then a sort": {"plan_cache_mode": "force_generic_plan", "enable_indexscan": "off"},
    "B-tree, newest first": {"plan_cache_mode": "force_generic_plan", "enable_sort": "off"},
    "Chosen for each search": {"plan_cache_mode": "force_custom_plan"},
}


def fill(server: Postgres, workspace: Workspace, folder: Path) -> None:
    file = workspace.write_csv(folder / "history.csv")
    server.sql(history.TABLE + ACCOUNT_COLUMN + history.COPY.format(file))
    file.unlink()


def size_of(server: Postgres, relation: str) -> int:
    return int(server.sql(f"SELECT pg_relation_size('{relation}')"))


def lane(server: Postgres, row: Row, plan: str, connections: int) -> load.Lane:
    return load.Lane(
        "postgres",
        server.port,
        [postgres.execute(each.place, " <-> ".join(each.query)) for each in row.searches],
        lambda request, answer: pages.ids_from_postgres(answer) == row.searches[request].ids,
        postgres.prepare(SEARCH.format(row.scope), **SESSION, **PLANS[plan]),
        connections,
    )
