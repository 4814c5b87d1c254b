"""Participants and organisers without a browser, and the command in a process of its own."""

import json
import re
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit


class Visitor:
    """Keeps a cookie, and the last screen that it was sent."""

    def __init__(self, link):
        self.link, self.cookie, self.html = urlsplit(link), "", ""

    def call(self, path="", body=None, **headers):
        """Return the response, with its content in `body`. A path is relative to the link."""
        headers = {"content-type": "application/json", "cookie": self.cookie} | headers
        path = path if path.startswith("/") else self.link.path + path
        with closing(HTTPConnection(self.link.netloc, timeout=60)) as connection:
            if body is None:
                connection.request("GET", path, headers=headers)
            else:
                connection.request("POST", path, json.dumps(body).encode(), headers)
            response = connection.getresponse()
            response.body = response.read()
        self.cookie = response.getheader("set-cookie", self.cookie).partition(";")[0]
        return response

    def go(self, path="", body=None):
        response = self.call(path, body)
        assert response.status == 200, response.body
        self.html = response.body.decode()
        return self

    def start(self):
        if self.link.fragment:
            self.go("join", {"invitation": self.link.fragment})
        return self.go("start", {})

    def answer(self, grade=1, ticket=None):
        return self.go("answer", {"ticket": ticket or self.ticket, "grade": grade, "seconds": 1.5})

    def undo(self, ticket=None):
        return self.go("undo", {"ticket": ticket or self.ticket})

    @property
    def ticket(self):
        return re.search('data-ticket="(.*?)"', self.html)[1]

    @property
    def user(self):
        return re.search('data-user="(.*?)"', self.html)[1]

    @property
    def number(self):
        return int(re.search('data-number="(.*?)"', self.html)[1])

    @property
    def names(self):
        return tuple(re.findall("<bdi>(.*?)</bdi></h2>", self.html))

    @property
    def media(self):
        return re.findall('src="(media/.*?)"', self.html)

    @property
    def was_stale(self):
        return "data-stale" in self.html


class Organiser(Visitor):
    def call(self, path="", body=None):
        return super().call(path, body, authorization=f"Bearer {self.link.fragment}")

    def invite(self, user):
        return json.loads(self.call("invitations", {"users": [user]}).body)["links"][user]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(folder, port, *arguments):
    """Run `prefelicit survey` in a folder. Yield the process, and both links once they work."""
    program = [sys.executable, "-c", "from prefelicit.cli.main import main; main()", "survey"]
    command = [*program, *arguments, "--port", str(port), "--store", "answers.db"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            links = [process.stdout.readline().split()[-1] for _ in range(2)]
            while process.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.02)
            yield process, *links
        finally:
            process.kill()
