FROM debian:bookworm-slim
WORKDIR /app
COPY exports/ /app/exports/
# February's export has Windows line endings.
RUN sed -i 's/$/\r/' /app/exports/2025-02.csv
