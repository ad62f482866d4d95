# Runs shell functions as tests, then writes the reward and a CTRF report.
# A Harbor task is self-contained, so every sample task has its own copy of this file.
export LC_ALL=C

fail() {
    printf '%s\n' "$*"
    exit 1
}

# expect WHAT EXPECTED ACTUAL
expect() {
    [[ $2 == "$3" ]] || fail "$1"$'\n'"expected: ${2//$'\n'/ | }"$'\n'"found:    ${3//$'\n'/ | }"
}

json_string() {
    local text
    text=$(printf '%s' "$1" | tr -c '\n -~' '?' | sed 's/[\\"]/\\&/g')
    printf '"%s"' "${text//$'\n'/\\n}"
}

# run_tests FUNCTION...: each runs in a subshell, with an empty folder in $scratch.
run_tests() {
    local name output entry entries='' failed=0 start
    start=$(date +%s000)
    for name; do
        scratch=$(mktemp -d)
        if output=$("$name" 2>&1); then
            echo "PASS $name"
            entry='"status": "passed"'
        else
            echo "FAIL $name"
            printf '%s\n' "$output" | sed 's/^/     /'
            entry="\"status\": \"failed\", \"message\": $(json_string "$output")"
            failed=$((failed + 1))
        fi
        entries+="${entries:+,}"$'\n'"    {\"name\": \"$name\", \"duration\": 0, $entry}"
        rm -rf "$scratch"
    done
    echo
    echo "$(($# - failed)) passed, $failed failed"

    mkdir -p /logs/verifier
    cat >/logs/verifier/ctrf.json <<REPORT
{"reportFormat": "CTRF", "specVersion": "0.0.0", "results": {
  "tool": {"name": "bash"},
  "summary": {"tests": $#, "passed": $(($# - failed)), "failed": $failed, "skipped": 0, "pending": 0, "other": 0, "start": $start, "stop": $(date +%s000)},
  "tests": [$entries
  ]
}}
REPORT
    echo $((failed == 0)) >/logs/verifier/reward.txt
}
