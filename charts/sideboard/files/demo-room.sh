#!/bin/sh
# A stand-in for a room service. Each second it sends a gift to one of three rooms and reads that
# room's top ten, and 50 viewers of room 1 ask for their own rank, which makes that room hot.
trap 'exit 0' TERM INT
gift=0
while true; do
  gift=$((gift + 1))
  room=$((gift % 3 + 1))
  curl -sS --max-time 5 -o /dev/null "$SIDECAR/api/score/add" -d "{
    \"rank_id\": \"demo-gifts\", \"dimensions\": {\"ruid\": $room},
    \"item_id\": \"viewer-$((gift * gift % 47 + 1))\", \"score\": $((gift * 37 % 500 + 1))}"
  curl -sS --max-time 5 "$SIDECAR/api/rank/range?rank_id=demo-gifts&ruid=$room" \
    "$SIDECAR/api/rank/position?rank_id=demo-gifts&ruid=1&item_id=viewer-[1-50]" --fail-early >/dev/null
  sleep 1
done
