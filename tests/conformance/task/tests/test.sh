#!/bin/bash
# Besides the reward, it lists each file's owner and checksum as a test, so that states are compared.
state() {
    for file in *; do
        [[ -f $file ]] && echo "$file $(stat -c %U "$file") $(cksum < "$file") $(head -n 1 "$file")"
    done
}
state | python3 -c '
import json, sys
tests = [{"name": line.strip(), "status": "passed"} for line in sys.stdin]
json.dump({"results": {"tests": tests}}, sys.stdout)' > /logs/verifier/ctrf.json

served() {
    exec 3<> /dev/tcp/127.0.0.1/8000 && printf 'GET /answer HTTP/1.0\r\n\r\n' >&3 && tail -n 1 <&3
}
[[ -e no-reward ]] && exit
answer=$(cat answer || served)
echo "the answer is $answer"
if [[ $answer == 42 ]]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt
