"""A name server on port 53 that knows every name as 127.0.0.1, and a site with TLS on port 8443."""

import http.server
import socket
import ssl
import threading


def answer_names():
    while True:
        query, client = names.recvfrom(512)
        question = query[12 : query.index(0, 12) + 5]
        is_for_address = question[-4:-2] == bytes([0, 1])
        header = query[:2] + bytes([0x81, 0x80, 0, 1, 0, is_for_address, 0, 0, 0, 0])
        record = bytes([0xC0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 127, 0, 0, 1]) if is_for_address else b""
        names.sendto(header + question + record, client)


names = socket.socket(type=socket.SOCK_DGRAM)
names.bind(("127.0.0.1", 53))
threading.Thread(target=answer_names).start()
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/tmp/site.pem", "/tmp/site.key")
site = http.server.ThreadingHTTPServer(("127.0.0.1", 8443), http.server.SimpleHTTPRequestHandler)
site.socket = context.wrap_socket(site.socket, server_side=True)
site.serve_forever()
