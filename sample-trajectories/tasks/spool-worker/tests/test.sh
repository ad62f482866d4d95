#!/bin/bash
. /tests/harness.sh

# answered NAME CONTENT: waits up to three seconds for the job's checksum.
answered() {
    local answer=/app/spool/outbox/$1.sum
    for _ in {1..30}; do
        [[ -f $answer ]] && break
        sleep 0.1
    done
    [[ -f $answer ]] || fail "$answer did not appear within three seconds"
    expect "wrong checksum in $answer" "$(echo "$2" | sha256sum | cut -d' ' -f1)" "$(cat "$answer")"
}

test_waiting_jobs_were_answered() {
    answered invoice-1041 "invoice 1041: 3 pallets"
    answered invoice-1042 "invoice 1042: 1 crate"
}

test_new_job_is_answered() {
    echo "invoice 2001: 7 boxes" >/app/spool/inbox/.incoming
    mv /app/spool/inbox/.incoming /app/spool/inbox/invoice-2001.job
    answered invoice-2001 "invoice 2001: 7 boxes"
}

test_pid_file_names_a_live_process() {
    [[ -s /app/run/spoold.pid ]] || fail "/app/run/spoold.pid is missing or empty"
    kill -0 "$(cat /app/run/spoold.pid)" 2>/dev/null || fail "the process in /app/run/spoold.pid is not running"
}

test_worker_is_unchanged() {
    [[ $(cksum </app/bin/spoold) == "1809951741 970" ]] || fail "/app/bin/spoold was edited"
}

run_tests test_waiting_jobs_were_answered test_new_job_is_answered \
    test_pid_file_names_a_live_process test_worker_is_unchanged
