#!/bin/sh
# Sends 100 requests to calc-server. It tries again if the server has not started yet.
curl --silent --fail --retry 5 --retry-all-errors --unix-socket calc.sock \
  'http://localhost/[10001-10100]/(x*x+3*x)/7' >/dev/null
