FROM debian:bookworm-slim
RUN command -v git >/dev/null || (apt-get update && apt-get install -y git)
ENV GIT_PAGER=cat
WORKDIR /app
COPY setup.sh /app/setup.sh
RUN bash /app/setup.sh && rm /app/setup.sh
