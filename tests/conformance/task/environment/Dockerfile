FROM debian:bookworm-slim
RUN command -v tmux && command -v nano && command -v python3 \
    || { apt-get update && apt-get install -y tmux nano python3; }
RUN useradd --create-home agent && install -d -o agent /app
WORKDIR /app
