#!/bin/sh
# Sends one request to `skillbus serve --http`, and asks before any side effect. It needs curl and jq.
#
#   ./curl.sh "email last week's sales report to the team"
set -eu
url=${SKILLBUS_URL:-http://127.0.0.1:8080}
token=${SKILLBUS_TOKEN:-$(cat "${SKILLBUS_DATA:-${XDG_DATA_HOME:-$HOME/.local/share}/skillbus}/token")}

# call PATH [curl's flags] prints the run. The token goes by standard input, where ps cannot see it.
call() {
  path=$1
  shift
  answer=$(echo "Authorization: Bearer $token" | curl -sS --fail-with-body -H @- "$@" "$url/v1/$path") || { printf '%s\n' "$answer" >&2 && exit 1; }
  printf '%s\n' "$answer"
}
field() { printf '%s\n' "$run" | jq -r "$@"; }

# With a key, sending the request again gives the same run.
id="curl-$(date +%s)-$$"
text=$*
ask() { call "runs?wait=30s" -H "Idempotency-Key: $id" --data-raw "$text"; }
run=$(ask)

while :; do
  case $(field .status) in
    running)
      run=$(ask) ;;
    needs_approval)
      field '.waiting[0] | .prompt, .args, .warnings[]?, "Approve? [y/N]"'
      read -r line || break
      case $line in [yY] | [yY][eE][sS]) verb=approve ;; *) verb=deny ;; esac
      run=$(call "runs/$id/$verb?wait=30s" -d "$(field '{wait: .waiting[0].id}')") ;;
    needs_input)
      field '.waiting[0].prompt'
      read -r line || break
      run=$(call "runs/$id/answer?wait=30s" -d "$(field --arg text "$line" '{wait: .waiting[0].id, $text}')") ;;
    *)
      break ;;
  esac
done
field '"\(.status): \(.summary)", (.output // empty)'
[ "$(field .status)" = succeeded ]
