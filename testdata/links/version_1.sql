-- A link table of schema version 1, with made-up links. Users store such files, so every later
-- release must open this one. Never edit it: a new version gets a file of its own.
PRAGMA application_id = 1431202923;
PRAGMA user_version = 1;

CREATE TABLE settings (
    scheme TEXT NOT NULL,
    start INTEGER NOT NULL,
    per_page INTEGER NOT NULL,
    base TEXT,
    issued INTEGER NOT NULL
);
CREATE TABLE links (
    code TEXT NOT NULL UNIQUE,
    url TEXT NOT NULL UNIQUE,
    page TEXT
);
CREATE UNIQUE INDEX links_by_page ON links (page) WHERE page IS NOT NULL;
CREATE TABLE clicks (code TEXT PRIMARY KEY, clicks INTEGER NOT NULL) WITHOUT ROWID;

-- Three codes were issued, and the third link was then deleted.
INSERT INTO settings VALUES ('counter', 10000000000, 1, 'https://go.example/', 3);
INSERT INTO links VALUES
    ('AOYKUa', 'https://example.com/sale?utm_source=mail', 'http://example.com/sale/'),
    ('BOYKUa', 'https://例え.jp/頁', 'http://xn--r8jz45g.jp/%E9%A0%81/');
INSERT INTO clicks VALUES ('BOYKUa', 7);
