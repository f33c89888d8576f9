# Then: toedac run deploy.yaml. With --set HEALTH=broken the smoke test fails, and blue comes back.
inputs: {ROUTER: "http://127.0.0.1:8000", PORT: 8002, HEALTH: ok}
target:
  goal: Replace the blue release with the green one, without downtime
  must_not: [Leave the router on a release that fails its smoke test]
  criteria: [{id: green, http: "${ROUTER}/", contains: green}]
observe:
  - {id: router, http: "${ROUTER}/", required: true}
recovery: {escalate: fail}
plan:
  - id: remember
    run: echo "BLUE=$(cat live)" > "$TOEDAC_OUTPUT"
    outputs: [BLUE]
  - {id: build, task: build.yaml, with: {COLOUR: green, HEALTH: "${HEALTH}"}}
  - id: start
    task: start.yaml
    with: {NAME: green, PORT: "${PORT}"}
    outputs: [URL]
    undo: kill "$(cat green.pid)" && rm green.pid
  - id: switch
    task: switch.yaml
    with: {TO: "${URL}"}
    expect: [{http: "${ROUTER}/", contains: green}]
    undo: echo "$BLUE" > live
  - id: smoke
    run: >-
      python3 -c "import sys, urllib.request as web;
      health = web.urlopen(sys.argv[1]).read().strip(); assert health == b'ok', health"
      "$ROUTER/health"
