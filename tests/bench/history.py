#!/usr/bin/env python3
"""Times the list and search with 100,000 conversations in the database. Usage: history.py PATH/TO/chat-bridge"""

import itertools, json, os, random, socket, sqlite3, statistics, subprocess, sys, tempfile, time
from contextlib import closing, contextmanager
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

CONVERSATIONS = 100_000
# Every 500th conversation belongs to the first visitor, every 10th to the second, and the rest to 2,000 others.
SHARES = [500, 10]
random.seed(1)
WORDS = ["".join(random.choices("abcdefghijklmnoprstuvw", k=random.randint(3, 9))) for _ in range(20_000)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
QUERIES = {
    "list": "",
    "rare word": WORDS[5000],
    "commonest word": WORDS[0],
    "three words": " ".join(WORDS[5:8]),
    "one letter": "a",
    "Chinese word": "预算",
}


def text(words):
    return " ".join(random.choices(WORDS, cum_weights=WEIGHTS, k=words))


def call(port, path, token=None, method="GET"):
    headers = {"X-Visitor-Token": token} if token else {}
    request = Request(f"http://127.0.0.1:{port}/api/{path}", headers=headers, method=method)
    return json.load(build_opener(ProxyHandler({})).open(request))


@contextmanager
def server(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {"HOME": folder, "WEB_PORT": str(port)}
    process = subprocess.Popen([os.path.abspath(sys.argv[1])], cwd=folder, env=environment, stdout=subprocess.PIPE)
    try:
        next(line for line in process.stdout if b"is running" in line)
        yield port
    finally:
        process.terminate()
        process.wait()


def rows(owners):
    for number in range(CONVERSATIONS):
        owner = next((owner for owner, share in zip(owners, SHARES) if number % share == 0), f"user:{number % 2000}")
        yield f"{random.getrandbits(128):032x}", owner, number, text(8), text(40) + " 明年的预算" * (number % 7 == 0)


def fill(db, owners):
    ended = json.dumps({"ended": "finished"})
    for id, owner, at, question, answer in rows(owners):
        db.execute(
            "INSERT INTO conversations (id, owner, workspace, last_turn, told, created_at, updated_at, title)"
            " VALUES (?1, ?2, ?1, 1, 1, ?3, ?3, ?4)", (id, owner, at, question))
        db.execute(
            "INSERT INTO turns (conversation, id, message_id, text, local, state, ended, created_at)"
            " VALUES (?, 1, '1', ?, FALSE, ?, TRUE, ?)", (id, question, ended, at))
        db.execute("INSERT INTO parts VALUES (?, 1, 0, 0, 'text', ?)", (id, answer))
    db.commit()


with tempfile.TemporaryDirectory() as folder:
    with open(f"{folder}/chat-bridge.json", "w") as config:
        json.dump({"dataDir": f"{folder}/data"}, config)
    file = f"{folder}/data/chat-bridge.db"
    with server(folder) as port:
        tokens = [call(port, "session", method="POST")["token"] for _ in SHARES]
    with closing(sqlite3.connect(file)) as db:
        sessions = dict(db.execute("SELECT id, data FROM tower_sessions"))
        fill(db, ["visitor:" + sessions[token].split(b"visitor:")[1][:32].decode() for token in tokens])
    before, began = os.path.getsize(file), time.monotonic()

    with server(folder) as port, closing(sqlite3.connect(file)) as db:
        while db.execute("SELECT 1 FROM turns WHERE ended AND NOT local AND NOT searchable LIMIT 1").fetchall():
            time.sleep(1)
        print(f"indexed in {time.monotonic() - began:.0f} s; {before >> 20} MB became {os.path.getsize(file) >> 20} MB")
        for (token, share), (name, query) in itertools.product(zip(tokens, SHARES), QUERIES.items()):
            times = []
            for _ in range(9):
                began = time.monotonic()
                found = call(port, "conversations?" + urlencode({"q": query}), token)["conversations"]
                times.append((time.monotonic() - began) * 1000)
            print(f"owner of about {CONVERSATIONS // share}, {name}: {statistics.median(times):.0f} ms, {len(found)} shown")
