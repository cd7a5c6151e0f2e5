"""A stand-in for ABIDE's server, on loopback, which can also fail and hang."""

import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd

from fusionlib.datasets import abide
from fusionlib.io import load_atlas
from tests.io.writers import scans, text

SERIES = scans(116, [20] * 8)
# Six subjects of NYU, one who failed the quality checks, and one of another site.
PEOPLE = pd.DataFrame({"SITE_ID": ["NYU"] * 7 + ["USM"], "DX_GROUP": [1, 2] * 4})
PEOPLE["FILE_ID"] = [f"{site}_005000{number}" for number, site in enumerate(PEOPLE["SITE_ID"])]
PEOPLE[["qc_rater_1", *(f"qc_{part}_rater_{n}" for part in ("anat", "func") for n in (2, 3))]] = "OK"
PEOPLE.loc[6, "qc_rater_1"] = "fail"
NAMES = [f"{name}_rois_aal.1D" for name in PEOPLE["FILE_ID"]]
TABLE = "Phenotypic_V1_0b_preprocessed1.csv"


def use_stand_in(url, assign=setattr):
    """Send the download to this address, and let this process look up no other host, proxies included."""
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host == "127.0.0.1", f"A test asked for {host}."
        return look_up(host, *arguments, **options)

    assign(socket, "getaddrinfo", loopback_only)
    assign(abide, "URL", url)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        self.server.asked.append(name)
        fault, content = self.server.faults.get(name), self.server.files[self.path]
        if fault == "hang":
            self.server.hanging.set()
            self.server.closing.wait()
            return
        if fault == "login page":
            content = b"<html>\nPlease log in\n</html>\n"
        with suppress(ConnectionError):  # the download was stopped
            self.send_response(503 if fault == "error" else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            # A file that is cut after a whole line looks like a shorter scan.
            lines = content.splitlines(keepends=True)
            self.wfile.write(b"".join(lines[:5] if fault in ("cut", "stall") else lines))
        if fault == "stall":
            self.server.closing.wait()

    def log_message(self, *arguments):
        pass


@contextmanager
def stand_in():
    """The server. `faults` says by a file's name what goes wrong with it, and `asked` lists the requests."""
    header = [f"#{code}" for code in load_atlas("aal116").codes]
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.faults, server.asked = f"http://127.0.0.1:{server.server_port}", {}, []
        server.hanging, server.closing = threading.Event(), threading.Event()
        server.files = {f"/{TABLE}": PEOPLE.to_csv().encode()}
        for name, scan in zip(NAMES, SERIES, strict=True):
            server.files[f"/Outputs/cpac/filt_noglobal/rois_aal/{name}"] = text(scan, "\t", header).encode()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
