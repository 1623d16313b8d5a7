-- A store as 0.2.0 left it. Its raters' codes are half-way and finished. Never remake it.
BEGIN TRANSACTION;
CREATE TABLE answers (
    id INTEGER PRIMARY KEY,  -- Also the order in which the rater sees them.
    key TEXT NOT NULL UNIQUE,
    rater INTEGER NOT NULL REFERENCES raters,
    batch INTEGER NOT NULL REFERENCES batches,
    item INTEGER NOT NULL REFERENCES items,
    scores TEXT NOT NULL DEFAULT '{}',
    other_description TEXT NOT NULL DEFAULT '',
    comment TEXT NOT NULL DEFAULT '',
    UNIQUE (rater, batch, item)
);
INSERT INTO "answers" VALUES(1,'dd3006a4ef6249e4',1,1,2,'{"VT": 1}','','');
INSERT INTO "answers" VALUES(2,'8d26ab34483cb8d0',1,1,3,'{"LP": 0.5}','','señal');
INSERT INTO "answers" VALUES(3,'75441354a3c9501b',1,1,1,'{}','','');
INSERT INTO "answers" VALUES(4,'648c98f9a467a5df',2,2,6,'{"HYB": 1}','','');
INSERT INTO "answers" VALUES(5,'dde35fa07eae547e',2,2,4,'{"HYB": 1}','','');
INSERT INTO "answers" VALUES(6,'618bb9b519f5bbc7',2,2,5,'{"HYB": 1}','','');
CREATE TABLE batches (
    id INTEGER PRIMARY KEY,
    selection TEXT NOT NULL,
    size INTEGER NOT NULL
);
INSERT INTO "batches" VALUES(1,'audit',3);
INSERT INTO "batches" VALUES(2,'audit',3);
INSERT INTO "batches" VALUES(3,'audit',3);
INSERT INTO "batches" VALUES(4,'uncertain',2);
CREATE TABLE items (
    id INTEGER PRIMARY KEY,
    batch INTEGER NOT NULL REFERENCES batches,
    name TEXT NOT NULL,  -- Its id in the data set, when it was frozen.
    content TEXT NOT NULL,
    time_s REAL,
    cluster INTEGER NOT NULL,
    facts TEXT NOT NULL
);
INSERT INTO "items" VALUES(1,1,'quake1','1window',1230768060.0,0,'{"Magnitude": "M1"}');
INSERT INTO "items" VALUES(2,1,'quake2','2window',1230768120.0,0,'{"Magnitude": "M2"}');
INSERT INTO "items" VALUES(3,1,'quake3','3window',1230768180.0,0,'{"Magnitude": "M3"}');
INSERT INTO "items" VALUES(4,2,'quake4','4window',1230768240.0,0,'{"Magnitude": "M4"}');
INSERT INTO "items" VALUES(5,2,'quake5','5window',1230768300.0,0,'{"Magnitude": "M5"}');
INSERT INTO "items" VALUES(6,2,'quake6','6window',1230768360.0,0,'{"Magnitude": "M6"}');
INSERT INTO "items" VALUES(7,3,'quake7','7window',1230768420.0,0,'{"Magnitude": "M7"}');
INSERT INTO "items" VALUES(8,3,'quake8','8window',1230768480.0,0,'{"Magnitude": "M8"}');
INSERT INTO "items" VALUES(9,3,'quake9','9window',1230768540.0,0,'{"Magnitude": "M9"}');
INSERT INTO "items" VALUES(10,4,'quake10','10window',1230768600.0,0,'{"Magnitude": "M10"}');
INSERT INTO "items" VALUES(11,4,'quake11','11window',1230768660.0,0,'{"Magnitude": "M11"}');
CREATE TABLE pictures (
    item INTEGER NOT NULL REFERENCES items,
    view TEXT NOT NULL,
    png BLOB NOT NULL,
    PRIMARY KEY (item, view)
);
INSERT INTO "pictures" VALUES(1,'main',X'706E67');
INSERT INTO "pictures" VALUES(2,'main',X'706E67');
INSERT INTO "pictures" VALUES(3,'main',X'706E67');
INSERT INTO "pictures" VALUES(4,'main',X'706E67');
INSERT INTO "pictures" VALUES(5,'main',X'706E67');
INSERT INTO "pictures" VALUES(6,'main',X'706E67');
INSERT INTO "pictures" VALUES(7,'main',X'706E67');
INSERT INTO "pictures" VALUES(8,'main',X'706E67');
INSERT INTO "pictures" VALUES(9,'main',X'706E67');
INSERT INTO "pictures" VALUES(10,'main',X'706E67');
INSERT INTO "pictures" VALUES(11,'main',X'706E67');
CREATE TABLE raters (
    id INTEGER PRIMARY KEY,
    code_hash TEXT NOT NULL UNIQUE,
    profile TEXT NOT NULL DEFAULT '{}'
);
INSERT INTO "raters" VALUES(1,'b7854b26f0add3d260a5630f5795fa8aacbcfe69e86f80c825960598cd8f6012','{"role":"Student"}');
INSERT INTO "raters" VALUES(2,'05343e9845302eb730fa9d18ac7b28d5e509893daf1eb76ede8d6e82d47b2da9','{"usefulness":{"trace":9}}');
CREATE TABLE sittings (
    rater INTEGER NOT NULL REFERENCES raters,
    batch INTEGER NOT NULL REFERENCES batches,
    started_s REAL NOT NULL,
    seen_s REAL NOT NULL,
    answered INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (rater, batch)
);
INSERT INTO "sittings" VALUES(1,1,1000000000.0,1000000000.0,2);
INSERT INTO "sittings" VALUES(2,2,1000000000.0,1000000000.0,3);
CREATE TABLE store(id);
INSERT INTO "store" VALUES('f7187ee765a6');
COMMIT;
PRAGMA user_version = 1;
