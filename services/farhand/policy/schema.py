"""Policy's tables."""

MIGRATIONS = (
    """
    CREATE TABLE accounts (
        app TEXT, user_id TEXT, name TEXT NOT NULL, person TEXT NOT NULL, workspace TEXT NOT NULL,
        paired_at REAL NOT NULL, seen_at REAL NOT NULL, PRIMARY KEY (app, user_id)
    );
    CREATE TABLE requests (
        code TEXT PRIMARY KEY, app TEXT NOT NULL, user_id TEXT NOT NULL, name TEXT NOT NULL, chat_id TEXT NOT NULL,
        via TEXT NOT NULL, expires_at REAL NOT NULL, UNIQUE (app, user_id)
    );
    CREATE TABLE links (code TEXT PRIMARY KEY, expires_at REAL NOT NULL);
    CREATE TABLE activity (
        n INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, notice INTEGER NOT NULL,
        trace TEXT NOT NULL
    );
    CREATE TABLE refusals (kind TEXT PRIMARY KEY, count INTEGER NOT NULL, last_at REAL NOT NULL);
    CREATE TABLE vault_notices (chat TEXT, folder TEXT, PRIMARY KEY (chat, folder));
    """,
)
