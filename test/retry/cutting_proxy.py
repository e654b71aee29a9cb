"""A way to a cluster over loopback TCP that can lose the answer to a COMMIT."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager

COMMITTED = b"C\0\0\0\x0bCOMMIT\0"


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, client, doomed = self.server, self.request, False
        if proxy.refusals and not proxy.cut_after:
            proxy.refusals -= 1
            return
        with socket.socket(socket.AF_UNIX) as backend:
            backend.connect(proxy.backend)
            while data := (source := select.select([client, backend], [], [])[0][0]).recv(65536):
                if source is client:
                    doomed = doomed or bool(proxy.cut_after and proxy.cut_after in data)
                    backend.sendall(data)
                elif doomed and COMMITTED in data:
                    proxy.cut_after = None
                    return
                else:
                    client.sendall(data)


@contextmanager
def cutting_proxy(cluster):
    """Set cut_after to some SQL: the first transaction that holds it commits, but its client is cut off unanswered.

    Set refusals to turn away that many of the connections that follow.
    """
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as proxy:
        proxy.backend = f"{cluster.folder}/.s.PGSQL.{cluster.port}"
        proxy.port = proxy.server_address[1]
        proxy.cut_after, proxy.refusals = None, 0
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
