#!/bin/bash
. /tests/harness.sh

summary=/app/summary.csv

# columns LIST: those columns of every row, sorted, on one line.
columns() { tail -n +2 "$summary" | cut -d, -f"$1" | sort | paste -sd' '; }

test_header() {
    [[ -f $summary ]] || fail "$summary does not exist"
    expect "wrong header" region,orders,revenue "$(head -n 1 "$summary")"
}

test_regions_by_falling_revenue() {
    expect "wrong regions or order" "east south north west" "$(tail -n +2 "$summary" | cut -d, -f1 | paste -sd' ')"
}

test_order_counts() {
    expect "wrong order counts" "east,3 north,4 south,4 west,2" "$(columns 1,2)"
}

test_revenue() {
    expect "wrong revenue" "east,338.50 north,192.25 south,224.70 west,53.50" "$(columns 1,3)"
}

run_tests test_header test_regions_by_falling_revenue test_order_counts test_revenue
