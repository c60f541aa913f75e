# A sandbox in which a bot has a terminal, a desktop and a browser. `docker/build sandbox` builds it,
# in a context that holds the botscreen binary.

ARG BASE=debian:13-slim
FROM $BASE

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      tigervnc-standalone-server xfce4-panel xfwm4 xfdesktop4 xfce4-settings xfce4-terminal dbus-x11 \
      x11-xserver-utils x11-utils x11-xkb-utils xauth xdotool xclip adwaita-icon-theme librsvg2-common \
      chromium librsvg2-common fonts-dejavu-core fonts-noto-color-emoji fonts-wqy-microhei \
      python3 python3-pil python3-venv python-is-python3 nodejs \
      bash ca-certificates curl file git jq less nano openssh-client procps ripgrep sudo unzip xz-utils \
 && rm -rf /var/lib/apt/lists/*

# Hermes's computer-use and browser tools run these two inside the sandbox. botscreen needs neither.
# An empty version leaves one out, for builders that cannot reach PyPI or npm.
ARG CUA_DRIVER=0.37.0
RUN [ -z "$CUA_DRIVER" ] || { \
      python3 -m venv /opt/cua-driver \
      && /opt/cua-driver/bin/pip install --no-cache-dir "cua-driver==$CUA_DRIVER" \
      && ln -s /opt/cua-driver/bin/cua-driver /usr/local/bin/; }
ARG AGENT_BROWSER=0.19.0
RUN [ -z "$AGENT_BROWSER" ] || { \
      apt-get update \
      && apt-get install -y --no-install-recommends npm \
      && npm install --global "agent-browser@$AGENT_BROWSER" \
      && rm -rf /var/lib/apt/lists/* /root/.npm; }

# The bot's terminal runs as root, and its desktop as pn.
RUN useradd --create-home --uid 1000 --shell /bin/bash pn \
 && echo 'pn ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/pn \
 && chmod 440 /etc/sudoers.d/pn

# An SSH login gets none of the image's variables, so they are in /etc/environment too.
ENV LANG=C.UTF-8 \
    AGENT_BROWSER_EXECUTABLE_PATH=/usr/bin/chromium \
    AGENT_BROWSER_ARGS=--no-sandbox,--disable-dev-shm-usage
RUN env | grep -E '^(LANG|AGENT_BROWSER_[A-Z_]+)=' >>/etc/environment

COPY botscreen /usr/local/bin/botscreen
CMD ["sleep", "infinity"]
