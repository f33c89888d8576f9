inputs: {TO: ""}
target:
  goal: Send the router's traffic to another release
  criteria: [{id: switched, file: live, contains: "${TO}"}]
plan:
  - {id: point, run: 'echo "$TO" > live.next && mv live.next live'}
