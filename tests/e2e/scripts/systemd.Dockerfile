# A clean Debian 12 with systemd, the .deb and what that recommends.
FROM botscreen-test-bookworm
COPY recommends /
RUN apt-get update && DEBIAN_FRONTEND=noninteractive xargs -a /recommends apt-get install -y --no-install-recommends \
      systemd libpam-systemd man-db && useradd --create-home hermes
COPY *.deb /botscreen.deb
ENV container=docker
STOPSIGNAL SIGRTMIN+3
