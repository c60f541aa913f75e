# The server's image: slim, or with DESKTOP=1 able to run screens. `docker/build` builds it, in a context
# that holds the botscreen binary.

ARG BASE=debian:13-slim
FROM $BASE

# noVNC is unpacked and not installed: its package depends on Python and Node, and we need only its scripts.
ARG DESKTOP=
RUN [ -z "$DESKTOP" ] || { \
      apt-get update \
      && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
           tigervnc-standalone-server xfce4-panel xfwm4 xfdesktop4 xfce4-settings xfce4-terminal dbus-x11 \
           x11-xserver-utils x11-utils x11-xkb-utils xauth adwaita-icon-theme librsvg2-common libnss-wrapper \
           chromium ca-certificates librsvg2-common fonts-dejavu-core fonts-noto-color-emoji fonts-noto-cjk \
      && cd /tmp && apt-get download novnc \
      && dpkg-deb --fsys-tarfile novnc_*.deb \
         | tar -xC / ./usr/share/novnc/core ./usr/share/novnc/vendor ./usr/share/doc/novnc/copyright \
      && rm -rf /tmp/* /var/lib/apt/lists/*; }

# Any uid may be given with --user, so any may write in a new volume. All that we keep there is private.
RUN useradd --uid 1000 --home-dir /data --no-create-home --shell /bin/bash bot \
 && install -d -m 1777 /data /tmp/.X11-unix

COPY botscreen /usr/local/bin/botscreen

ENV HOME=/data SHELL=/bin/bash LANG=C.UTF-8 BOTSCREEN_USER=bot BOTSCREEN_LISTEN=0.0.0.0:9120
WORKDIR /data
# Xvnc has to write in /tmp, even under --read-only.
VOLUME ["/data", "/tmp"]
EXPOSE 9120
HEALTHCHECK --interval=30s --timeout=10s CMD ["botscreen", "health"]
ENTRYPOINT ["botscreen", "--init"]
CMD ["serve"]
