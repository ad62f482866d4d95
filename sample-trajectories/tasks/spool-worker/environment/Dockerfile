FROM debian:bookworm-slim
WORKDIR /app
COPY app/ /app/
RUN chmod +x /app/bin/spoold && mkdir -p /app/run/spoold.lock && echo 4190211 > /app/run/spoold.pid
