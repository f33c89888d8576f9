# The same wrong guesses come first here, and `mkdir` is not written down at all: it is only granted.
project: shops
inputs: {PORT: 8000}
target:
  goal: Put a monthly revenue summary for our shops online
  criteria:
    - {id: ranking, http: "${URL}ranking.html", contains: "Market Square: 12,365"}
grant: {allow: ["mkdir *"]}
plan:
  - id: summarise
    run: python3 summarise.py
    fixes:
      - {run: rm -rf __pycache__}
      - {run: chmod u+w .}
  - id: host
    run: python3 serve.py $PORT
    service: true
    outputs: [URL, SERVER_PID]
    expect: [{http: "${URL}ranking.html", within: 10s}]
    fixes:
      - {run: sleep 1}
      - {instead: python3 serve.py 0, when: {class: conflict}}
