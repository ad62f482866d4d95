#!/bin/bash
. /tests/harness.sh

unpack() {
    [[ -f /app/out/bundle.tar.gz ]] || fail "/app/out/bundle.tar.gz does not exist"
    tar -C "$scratch" --no-same-owner -xzf /app/out/bundle.tar.gz && cd "$scratch/bundle" ||
        fail "the bundle is not an archive made by seal"
}

test_bundle_holds_every_log() {
    unpack
    expect "wrong files in the bundle" "MANIFEST api.log api.log.1 worker.log" "$(ls | paste -sd' ')"
    sha256sum --quiet -c MANIFEST || fail "MANIFEST does not match the files"
}

test_no_secret_is_left() {
    unpack
    leaks=$(grep -noE '[^ =]+@[^ ]+|tok_[0-9a-f]+' -- *log*)
    [[ -z $leaks ]] || fail "still in the bundle:"$'\n'"$leaks"
}

test_nothing_else_changed() {
    unpack
    for log in api.log api.log.1 worker.log; do
        expect "$log is not the original with its secrets replaced" \
            "$(gzip -dcf /app/logs/"$log" | sed -E 's/[^ =]+@[^ ]+/[email]/g; s/tok_[0-9a-f]+/[token]/g')" "$(cat "$log")"
    done
}

test_originals_are_untouched() {
    cd /app/logs || fail "/app/logs is gone"
    expect "wrong files in /app/logs" "api.log api.log.1.gz worker.log" "$(ls | paste -sd' ')"
    [[ $(gzip -dcf -- * | cksum) == "231542467 573" ]] || fail "a file in /app/logs was edited"
}

run_tests test_bundle_holds_every_log test_no_secret_is_left test_nothing_else_changed test_originals_are_untouched
