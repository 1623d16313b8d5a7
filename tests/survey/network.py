"""What lies between a browser and the server, on loopback: a line that can be cut, and nginx."""

import re
import select
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from tests.end_to_end.processes import ROOT, free_port, running, wait_until
from tests.end_to_end.servers import program


class Line(socketserver.ThreadingTCPServer):
    """Passes bytes on. `state` is "up", "cut", or "deaf": requests arrive and replies are lost."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), None)
        self.state, self._port = "up", urlsplit(url).port
        self.url = url.replace(f":{self._port}/", f":{self.server_address[1]}/")
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)

    def finish_request(self, browser, address):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as server:
            while True:
                source = select.select([browser, server], [], [])[0][0]
                lost = self.state == "cut" or (self.state == "deaf" and source is server)
                if lost or not (data := source.recv(2**16)):
                    return
                (server if source is browser else browser).sendall(data)


@contextmanager
def nginx(folder, upstream_port):
    """The `location` of docs/survey.md in a site with TLS. Gives the questionnaire's link."""
    command, openssl = program("nginx", "/usr/sbin"), program("openssl")
    (location,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/survey.md").read_text(), re.S)
    certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key.pem -out site.pem"
    subprocess.run([openssl, *certify.split()], cwd=folder, check=True, capture_output=True)
    port = free_port()
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    (folder / "nginx.conf").write_text(
        f"""daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
            access_log access.log;
            server {{
                listen 127.0.0.1:{port} ssl;
                ssl_certificate site.pem;
                ssl_certificate_key key.pem;
                {location.replace(":7700", f":{upstream_port}")}
            }}
        }}"""
    )

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with running(folder, command, "-p", folder, "-c", "nginx.conf", "-e", "error.log") as proxy:
        wait_until(listens, proxy, 30)
        yield f"https://127.0.0.1:{port}/study/"
