#!/bin/bash
# In the guest: runs each line from the second serial port, and ends its output with its exit status.
exec <>/dev/ttyS1 >&0 2>&0
stty raw -echo
export DEBIAN_FRONTEND=noninteractive SYSTEMD_COLORS=0 SYSTEMD_PAGER='' HOME=/root
echo '@status 0'
while read -r command; do
    bash -o pipefail -ec "$command" </dev/null 2>&1 | cat
    printf '\n@status %d\n' "${PIPESTATUS[0]}"
done
