"""A proxy on port 3128 that speaks HTTP and SOCKS 5, wants me:p@ss#1, and leads every name to the tests' site."""

import base64
import socket
import socketserver
import threading

NAME, PASSWORD = b"me", b"p@ss#1"


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        first = self.sign_in_socks() if self.rfile.peek(1)[:1] == b"\5" else self.sign_in_http()
        if first is None:
            return
        site = socket.create_connection(("127.0.0.1", 8002))
        site.sendall(first)
        threading.Thread(target=lambda: [site.sendall(piece) for piece in iter(self.rfile.read1, b"")]).start()
        for piece in iter(lambda: site.recv(65536), b""):
            self.wfile.write(piece)

    def field(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def sign_in_socks(self):
        self.rfile.read(1)
        self.field()
        self.wfile.write(b"\5\2")
        self.rfile.read(1)
        if (self.field(), self.field()) != (NAME, PASSWORD):
            self.wfile.write(b"\1\1")
            return None
        self.wfile.write(b"\1\0")
        self.rfile.read(4)
        self.field()
        self.rfile.read(2)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        return b""

    def sign_in_http(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n")) + b"\r\n"
        if base64.b64encode(NAME + b":" + PASSWORD) not in head:
            self.wfile.write(b"HTTP/1.1 407 No\r\nProxy-Authenticate: Basic\r\nContent-Length: 0\r\n\r\n")
            return None
        if head.startswith(b"CONNECT"):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            return b""
        return head.replace(b"http://far.test", b"", 1)


socketserver.ThreadingTCPServer(("127.0.0.1", 3128), Handler).serve_forever()
