# Its output URL goes up to the parent, on whichever port it came up.
inputs: {NAME: blue, PORT: 8001}
target:
  goal: Start a server
  criteria: [{id: up, http: "${URL}/"}]
plan:
  - id: serve
    run: python3 server.py "$NAME" "$PORT"
    service: true
    outputs: [URL]
    expect: [{http: "${URL}/", within: 30s}]
    fixes: [{instead: python3 server.py "$NAME" 0, when: {class: conflict}}]
