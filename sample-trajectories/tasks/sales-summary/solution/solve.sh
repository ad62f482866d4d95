#!/bin/bash
set -eu
export LC_ALL=C
{
    echo region,orders,revenue
    cat /app/exports/*.csv | tr -d '\r' | awk -F, '
        { region[$1] = tolower($3); cents[$1] = $4 * $5; status[$1] = $6 }
        END {
            for (id in status) if (status[id] == "paid") { orders[region[id]]++; total[region[id]] += cents[id] }
            for (r in orders) printf "%s,%d,%.2f\n", r, orders[r], total[r] / 100
        }' | sort -t, -k3,3nr
} >/app/summary.csv
