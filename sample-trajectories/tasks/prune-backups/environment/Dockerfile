FROM debian:bookworm-slim
WORKDIR /app
COPY setup.sh /app/setup.sh
RUN bash /app/setup.sh && rm /app/setup.sh
