#!/bin/sh
# Usage: serve.sh on|off PORT REQUESTS COMMAND...
#
# Starts nginx by COMMAND, and sends it that many requests on loopback. With "on" it is a daemon with
# four workers, which are all killed at the end. With "off" it is one process, which exits normally.
set -eu
forks=$1 port=$2 requests=$3
shift 3
site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT
# Started by root, the workers run as nobody.
chmod 755 "$site"
mkdir "$site/logs" "$site/html"
seq 500 >"$site/html/page.txt"
# This spreads the connections over the workers, each of which has a socket of its own.
if [ "$forks" = on ]; then spread=reuseport; else spread=; fi
cat >"$site/nginx.conf" <<END
daemon $forks;
master_process $forks;
worker_processes 4;
events {}
http { server { listen 127.0.0.1:$port $spread; } }
END

"$@" -p "$site" -c nginx.conf &
tries=300
until [ -s "$site/logs/nginx.pid" ]; do
  tries=$((tries - 1))
  [ "$tries" -gt 0 ]
  sleep 0.1
done
server=$(cat "$site/logs/nginx.pid")
timeout 300 curl --silent --fail --noproxy '*' --parallel --parallel-max 16 \
  "http://127.0.0.1:$port/page.txt?[1-$requests]" 2>/dev/null | wc -c
# A worker may still be finishing its last request.
sleep 0.5
if [ "$forks" = on ]; then kill -s KILL -- "-$server"; else kill "$server"; fi
wait
