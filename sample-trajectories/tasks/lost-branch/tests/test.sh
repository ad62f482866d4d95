#!/bin/bash
. /tests/harness.sh

lost_tip=2b50d6654eb9d00d4448a77a413e354ce4f7d67e
old_main=662b83c5cc556f92527e7144c200c7ed55c3ef74

repo() { git -C /app/client "$@"; }

test_branch_is_back_at_its_last_commit() {
    repo rev-parse -q --verify refs/heads/retry >/dev/null || fail "there is no branch named retry"
    expect "retry is not where it was when it was deleted" "$lost_tip" "$(repo rev-parse refs/heads/retry)"
}

test_branch_is_merged() {
    repo merge-base --is-ancestor "$lost_tip" main || fail "main does not contain ${lost_tip:0:7}, the last commit of retry"
}

test_main_keeps_its_history() {
    repo merge-base --is-ancestor "$old_main" main || fail "main no longer contains ${old_main:0:7}"
}

test_main_is_checked_out_and_clean() {
    expect "wrong branch checked out" refs/heads/main "$(repo symbolic-ref -q HEAD)"
    expect "the working tree has changes" "" "$(repo status --porcelain)"
}

run_tests test_branch_is_back_at_its_last_commit test_branch_is_merged \
    test_main_keeps_its_history test_main_is_checked_out_and_clean
