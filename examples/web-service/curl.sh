#!/usr/bin/env bash
# What app.py does, with curl (7.84 or later) and jq: upload, submit, follow, fetch an output.
#
#   examples/web-service/curl.sh [BELOW]
#
# With WEBHOOK_URL and WEBHOOK_SECRET set, the job's end is posted there too.
set -euo pipefail
cd "$(dirname "$0")"

url=${JOBSUBMIT_URL:-http://127.0.0.1:8642}
token=${JOBSUBMIT_TOKEN:-$(jobsubmit token)}
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# Leaves the reply in $scratch/reply, and stops with the server's own words on an error.
api() {
    local path=$1
    shift
    : >"$scratch/reply"
    curl --silent --show-error --fail-with-body --output "$scratch/reply" \
        --header "Authorization: Bearer $token" "$url$path" "$@" ||
        { cat "$scratch/reply" >&2 && exit 1; }
}
reply() { jq --raw-output "$@" "$scratch/reply"; }

tar -C job -c . | api /packages --data-binary @-

BELOW=${1:-1000000} reply '{
    entrypoint: ["python3", "count_primes.py"],
    runtime_env: {working_dir: .id, env_vars: {BELOW: env.BELOW}},
    webhook: (if env.WEBHOOK_URL then {url: env.WEBHOOK_URL, secret: env.WEBHOOK_SECRET} else null end)
}' >"$scratch/spec"
api /jobs --data-binary "@$scratch/spec"
job=/jobs/$(reply .id)

# With the last reply's ETag, the next comes at the job's next change, or empty after 30 seconds.
etag=
until [ "$(reply .done)" = true ]; do
    etag=$(api "$job?wait=30s" --header "If-None-Match: ${etag:-none}" --write-out '%header{etag}')
    reply '"\(.state): \((.waiting // .failure).message // .progress // "")"'
done
[ "$(reply .state)" = succeeded ]

reply '"\(.result.count) primes"'
api "$job/outputs/primes.txt"
echo "the largest is $(tail -n 1 "$scratch/reply")"
