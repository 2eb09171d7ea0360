"""Runs wfjax commands against a stand-in for Cloud Storage's JSON API, with no credentials.

usage: unshare -rn python -m tests.support.cloud_storage FOLDER COMMANDS_AS_JSON

The network namespace has only a loopback device, so no library can reach anything else. At the end
the bucket's objects are written to FOLDER.
"""

import base64
import contextlib
import email
import fcntl
import hashlib
import http.server
import itertools
import json
import os
import pathlib
import re
import socket
import struct
import subprocess
import sys
import threading
import urllib.parse

import google_crc32c

OBJECTS, UPLOADS, LOCK, GENERATIONS = {}, {}, threading.Lock(), itertools.count(1)
TIME = "2020-01-01T00:00:00.000Z"


def describe(name):
    content, generation = OBJECTS[name]
    return {
        "kind": "storage#object", "bucket": "bucket", "name": name, "size": str(len(content)),
        "generation": str(generation), "metageneration": "1", "timeCreated": TIME, "updated": TIME,
        "md5Hash": base64.b64encode(hashlib.md5(content).digest()).decode(),
        "crc32c": base64.b64encode(google_crc32c.value(content).to_bytes(4)).decode(),
    }  # fmt: skip


def listing(prefix="", delimiter="", **_):
    names, prefixes = [], set()
    for name in sorted(each for each in OBJECTS if each.startswith(prefix)):
        head, found, _ = name[len(prefix) :].partition(delimiter or "\0")
        prefixes.add(prefix + head + found) if found else names.append(name)
    return {
        "kind": "storage#objects",
        "items": list(map(describe, names)),
        "prefixes": sorted(prefixes),
    }


def store(name, content):
    OBJECTS[name] = content, next(GENERATIONS)
    return describe(name)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):  # Clients hang up on reads that they cancel.
            super().handle()

    def answer(self):
        url = urllib.parse.urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with LOCK:
            status, content, *headers = self.route(
                url.path, dict(urllib.parse.parse_qsl(url.query)), body
            )
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for header in (
            *headers,
            ("Content-Length", len(content)),
            ("Content-Type", "application/json"),
        ):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def route(self, path, query, body):
        missing = 404, {"error": {"code": 404, "message": "Not Found"}}
        match = re.fullmatch(
            r"(/upload|/download)?/storage/v1/b/bucket(/o)?(?:/([^/]*))?(?:/(\w+To)/.*o/(.*))?",
            path.rstrip("/"),
        )
        if not match:
            return missing
        name = urllib.parse.unquote(match[3] or query.get("name", ""))
        generation = str(OBJECTS.get(name, (b"", 0))[1])
        if name and query.get("ifGenerationMatch", generation) != generation:
            return 412, {"error": {"code": 412, "message": "Precondition Failed"}}
        if match[1] == "/upload":
            return self.upload(name, query, body)
        if not match[2]:
            return 200, {"kind": "storage#bucket", "name": "bucket"}
        if not name:
            return 200, listing(**query)
        if name not in OBJECTS:
            return missing
        if match[4]:
            copy = store(urllib.parse.unquote(match[5]), OBJECTS[name][0])
            return (
                (200, {"done": True, "resource": copy})
                if match[4] == "rewriteTo"
                else (OBJECTS.pop(name) and 200, copy)
            )
        if self.command == "DELETE":
            del OBJECTS[name]
            return 204, b""
        if query.get("ifGenerationNotMatch") == generation:
            return 304, b""
        return self.download(name) if query.get("alt") == "media" else (200, describe(name))

    def download(self, name):
        content, generation = OBJECTS[name]
        stamp = "x-goog-generation", generation
        if not (wanted := re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", ""))):
            return 200, content, stamp
        start = int(wanted[1]) if wanted[1] else max(len(content) - int(wanted[2]), 0)
        part = content[start : int(wanted[2]) + 1 if all(wanted.groups()) else None]
        return (
            206,
            part,
            stamp,
            ("Content-Range", f"bytes {start}-{start + len(part) - 1}/{len(content)}"),
        )

    def upload(self, name, query, body):
        if query["uploadType"] == "media":
            return 200, store(name, body)
        if query["uploadType"] == "multipart":
            message = email.message_from_bytes(
                f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + body
            )
            about, content = (part.get_payload(decode=True) for part in message.get_payload())
            return 200, store(json.loads(about)["name"], content)
        if "upload_id" not in query:
            UPLOADS[key := str(next(GENERATIONS))] = name or json.loads(body)["name"], bytearray()
            return (
                200,
                b"",
                ("Location", f"http://{self.headers['Host']}{self.path}&upload_id={key}"),
            )
        name, content = UPLOADS[query["upload_id"]]
        content += body
        if self.headers.get("Content-Range", "").endswith("*"):
            return 308, b"", ("Range", f"bytes=0-{len(content) - 1}")
        return 200, store(name, bytes(content))


def main(folder, commands):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    set_flags, up_and_loopback = 0x8914, 0x9
    fcntl.ioctl(socket.socket(), set_flags, struct.pack("16sH14x", b"lo", up_and_loopback))
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"127.0.0.1:{server.server_port}"
    environment = os.environ | {
        "STORAGE_EMULATOR_HOST": f"http://{address}",
        "TENSORSTORE_GCS_HTTP_URL": f"http://{address}",
        "GCE_METADATA_ROOT": address,
        "GCE_METADATA_HOST": address,
        "GCE_METADATA_IP": address,
        "GCSFS_DEFAULT_PROJECT": "",
        "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
        "FSSPEC_GCS": '{"token": "anon"}',
        "HOME": str(folder),
    }
    for command in commands:
        subprocess.run([sys.executable, "-m", "wfjax.main", *command], env=environment, check=True)
    for name, (content, _) in OBJECTS.items():
        if not name.endswith("/"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), json.loads(sys.argv[2]))
