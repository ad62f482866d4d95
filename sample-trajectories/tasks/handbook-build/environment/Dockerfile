FROM debian:bookworm-slim
RUN command -v make >/dev/null || (apt-get update && apt-get install -y make)
WORKDIR /app
COPY app/ /app/
RUN find /app -type f -exec touch -d '2025-03-01 09:00 UTC' {} +
