# After `docker/build desktop`: cd deploy && docker compose up -d

services:
  botscreen:
    image: ${BOTSCREEN_IMAGE:-botscreen-desktop}
    restart: unless-stopped
    ports:
      # It speaks plain HTTP. Reach it through SSH, or through a proxy such as nginx.conf.
      - 127.0.0.1:${BOTSCREEN_PORT:-9120}:9120
    environment:
      - BOTSCREEN_PUBLIC_URL
    volumes:
      - data:/data
    user: "1000:1000"
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true", "seccomp=./seccomp.json"]
    mem_limit: 4g
    shm_size: 1g
    stop_grace_period: 30s

volumes:
  data:
