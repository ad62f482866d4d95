#!/bin/bash
# These tests never try a bad KEEP, though the instruction covers it. The gap is
# deliberate: it lets a run find a real fault in work that the evaluator passes.
. /tests/harness.sh

# prune KEEP FILE...: makes the files, prunes them, and sets $printed and $left.
prune() {
    [[ -x /app/prune.sh ]] || fail "/app/prune.sh is missing or not executable"
    (cd "$scratch" && touch -- "${@:2}")
    printed=$(/app/prune.sh "$scratch" "$1" | sort)
    left=$(ls "$scratch" | paste -sd' ')
}

test_keeps_the_newest_of_each_database() {
    prune 2 crm-2024{1130,1231}.sql.gz crm-20250101.sql.gz wiki-20240601.sql.gz
    expect "wrong files left with KEEP=2" "crm-20241231.sql.gz crm-20250101.sql.gz wiki-20240601.sql.gz" "$left"
}

test_hyphenated_names_are_separate_databases() {
    prune 1 shop-2025010{1,2}.sql.gz shop-eu-2025010{1,2}.sql.gz
    expect "shop and shop-eu should each keep one dump" "shop-20250102.sql.gz shop-eu-20250102.sql.gz" "$left"
}

test_other_files_survive() {
    prune 1 crm-2025010{1,2}.sql.gz crm-20250103.sql.gz.partial notes.txt
    expect "only old dumps may go" "crm-20250102.sql.gz crm-20250103.sql.gz.partial notes.txt" "$left"
}

test_reports_what_it_removed() {
    prune 1 crm-2025010{1,2}.sql.gz
    expect "wrong output" "removed crm-20250101.sql.gz" "$printed"
}

test_refuses_a_missing_directory() {
    /app/prune.sh "$scratch/absent" 1 2>"$scratch/stderr"
    expect "wrong exit status" 2 $?
    [[ -s $scratch/stderr ]] || fail "no usage message on standard error"
}

test_example_directory_is_untouched() {
    expect "wrong number of files in /app/backups" 13 "$(ls /app/backups | wc -l)"
}

run_tests test_keeps_the_newest_of_each_database test_hyphenated_names_are_separate_databases \
    test_other_files_survive test_reports_what_it_removed test_refuses_a_missing_directory \
    test_example_directory_is_untouched
