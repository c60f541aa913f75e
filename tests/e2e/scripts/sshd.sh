#!/bin/sh
# Run in a mount namespace of its own: a host at 127.0.0.2 with its own /tmp and /home, and a user pn.
set -eu
sshd=$1
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /home
mkdir -p /run/sshd /home/pn/.ssh
cp /tmp/host-key /run/
cp /tmp/home/.ssh/id_ed25519.pub /home/pn/.ssh/authorized_keys
# Start-up files that print are common, and must not spoil a binary channel.
echo 'printf "Welcome back"' >/home/pn/.bashrc
chown -R pn: /home/pn
chmod 755 /home
mount -t tmpfs -o mode=1777 tmpfs /tmp
exec "$sshd" -D -f /dev/null -h /run/host-key -o ListenAddress=127.0.0.2:2222 -o PidFile=none -o UsePAM=no
