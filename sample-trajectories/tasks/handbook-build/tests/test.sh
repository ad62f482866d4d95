#!/bin/bash
. /tests/harness.sh

build() {
    local log
    log=$(make 2>&1) || fail "make failed: $log"
}

# Builds a clean copy, then backdates it so that any later edit is plainly newer.
build_copy() {
    cp -r /app/Makefile /app/VERSION /app/chapters /app/tools "$scratch"
    cd "$scratch" || exit 1
    find . -exec touch -d '2020-01-01 UTC' {} +
    build
    find build -exec touch -d '2020-01-02 UTC' {} +
}

test_clean_build_has_every_chapter() {
    build_copy
    expect "wrong chapter headings" "Paging Triage Rollback Handover" \
        "$(grep -xE '[A-Z][a-z]+' build/handbook.txt | paste -sd' ')"
}

test_second_make_has_nothing_to_do() {
    build_copy
    make -q || fail "a second make would run: $(make -n | paste -sd';')"
}

test_chapter_change_is_picked_up() {
    build_copy
    echo "Write down what you tried." >>chapters/02-triage.md
    build
    grep -q "what you tried" build/handbook.txt || fail "a line added to 02-triage.md is not in the handbook"
}

test_version_change_is_picked_up() {
    build_copy
    echo 9.9 >VERSION
    build
    expect "the handbook is stale after VERSION changed" "edition 9.9" "$(grep -o 'edition [0-9.]*' build/handbook.txt)"
}

test_version_file_is_unchanged() {
    expect "/app/VERSION was edited" 2.4 "$(cat /app/VERSION)"
}

run_tests test_clean_build_has_every_chapter test_second_make_has_nothing_to_do \
    test_chapter_change_is_picked_up test_version_change_is_picked_up test_version_file_is_unchanged
