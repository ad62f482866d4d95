FROM debian:bookworm-slim
WORKDIR /app
COPY app/ /app/
RUN chmod +x /app/bin/seal && gzip -n /app/logs/api.log.1
