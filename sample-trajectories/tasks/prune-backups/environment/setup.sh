#!/bin/bash
set -eu
mkdir -p /app/backups
cd /app/backups

for dump in billing-2025030{1,2,3,4} orders-2025030{1,2,3,4} orders-eu-2025030{2,3,4}; do
    echo "-- dump $dump" | gzip -n >"$dump.sql.gz"
    touch -d "${dump##*-} 02:00 UTC" "$dump.sql.gz"
done
echo "Restore with: gzip -dc DUMP | psql DATABASE" >RESTORE.txt
: >orders-20250305.sql.gz.partial
touch -d "20250305 02:00 UTC" RESTORE.txt orders-20250305.sql.gz.partial
