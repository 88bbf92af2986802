"""chromium.py PAGE TEXT: serves this folder on loopback, opens PAGE in headless Chromium with software WebGPU,
and succeeds if the page logs TEXT before it logs "Failed:" or runs out of time."""

import http.server
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator

SECONDS = 240
FLAGS = [
    "--headless",
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--enable-logging=stderr",
    "--disable-gpu-watchdog",
    "--no-first-run",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def console(lines: Iterable[str]) -> Iterator[str]:
    """The page's messages. Each may span lines, and ends by naming its source."""
    message = ""
    for line in lines:
        if message or ":CONSOLE" in line:
            message += line
            if '", source: ' in line:
                yield message.partition('] "')[2].rpartition('", source: ')[0]
                message = ""


def main(page: str, success: str) -> None:
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), QuietHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    # Chromium's sandbox refuses to start as root.
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        url = f"http://127.0.0.1:{server.server_port}/{page}"
        command = ["chromium", *FLAGS, *as_root, f"--user-data-dir={profile}", url]
        browser = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
        stop = lambda: os.killpg(browser.pid, signal.SIGKILL)
        timer = threading.Timer(SECONDS, stop)
        timer.start()
        try:
            for message in console(browser.stderr or []):
                print(message, flush=True)
                if message.startswith(("Failed:", "Uncaught")):
                    sys.exit(1)
                if success in message:
                    return
            sys.exit(f"Chromium ended, or ran for {SECONDS} s, before the page gave a verdict")
        finally:
            timer.cancel()
            stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
