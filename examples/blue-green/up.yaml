# First: toedac run up.yaml. The servers outlive it; `kill $(cat *.pid)` ends them.
inputs: {PORT: 8000}
target:
  goal: Put the blue release online behind a router
  criteria: [{id: blue, http: "${URL}/", contains: blue}]
plan:
  - {id: build, task: build.yaml, with: {COLOUR: blue}}
  - {id: start, task: start.yaml, with: {NAME: blue, PORT: 0}}
  - {id: switch, task: switch.yaml, with: {TO: "${URL}"}}
  - {id: router, task: start.yaml, with: {NAME: router, PORT: "${PORT}"}}
