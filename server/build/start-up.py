"""Rewrites start-up.txt: the functions that a server runs until it waits for visitors. It needs x86-64 Linux.

cargo rustc --release --bin chat-bridge -- -C strip=none
gdb -batch-silent -x server/build/start-up.py target/release/chat-bridge
"""

import json
import os
import re
import socket
import subprocess
import tempfile
from pathlib import Path

import gdb

TRAP = b"\xcc"


def functions(binary: str) -> dict[int, str]:
    symbols = map(str.split, subprocess.check_output(["nm", "--defined-only", binary], text=True).splitlines())
    return {int(offset, 16): name for offset, kind, name in symbols if kind in "tT"}


def pattern(name: str) -> str:
    """Rust's names hold hashes that change with every release of a dependency, so only their start is kept."""
    if name.startswith("_ZN"):
        return re.sub(r"(?<=17h)[0-9a-f]{16}E.*", "", name)[:80] + "*"
    return "_R*" if name.startswith("_R") else name


def run(binary: str, folder: str) -> set[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # The guide stands in for an agent.
    config = {"acp": {"command": binary, "args": ["guide"], "backendId": "other"}, "web": {"port": port}}
    Path(folder, "chat-bridge.json").write_text(json.dumps(config))
    for command in ["unset environment", f"set environment HOME={folder}", f"set cwd {folder}", "starti"]:
        gdb.execute(command)

    # GDB's own breakpoints are too slow by the ten thousand.
    server = gdb.selected_inferior()
    base = int(Path(f"/proc/{server.pid}/maps").read_text().split("-")[0], 16)
    traps = {base + at: (name, bytes(server.read_memory(base + at, 1))) for at, name in functions(binary).items()}
    for address in traps:
        server.write_memory(address, TRAP)

    health = f"curl -sf --retry 30 --retry-delay 1 --retry-connrefused 127.0.0.1:{port}/health"
    visitor = subprocess.Popen(f"{health} && sleep 2; ok=$?; kill -INT {server.pid}; exit $ok", shell=True)
    ran = set()
    while gdb.execute("continue") or (address := gdb.selected_frame().pc() - 1) in traps:
        name, first_byte = traps[address]
        server.write_memory(address, first_byte)
        gdb.execute(f"set $pc = {address}")
        ran.add(pattern(name))
    gdb.execute("kill")
    if visitor.wait() != 0:
        raise gdb.GdbError("the server did not start")
    return ran


with tempfile.TemporaryDirectory() as scratch:
    names = run(os.path.abspath(gdb.current_progspace().filename), scratch)
Path(__file__).with_suffix(".txt").write_text("".join(f"{name}\n" for name in sorted(names)))
