#!/bin/bash
set -eu
mkdir -p /app/spool/outbox
rmdir /app/run/spoold.lock
SPOOLD_CONF=/app/etc/production.conf nohup /app/bin/spoold >/app/run/spoold.log 2>&1 &
sleep 1
