project: sales
inputs: {PORT: 8000}
target:
  goal: Build the quarterly sales report and publish it on the intranet
  protect: [sales.csv]
  criteria:
    - {id: total, file: out/index.html, contains: "15,794.20"}
    - {id: online, http: "${URL}", contains: Quarterly sales}
observe:
  - {id: python, run: python3 --version, required: true}
plan:
  - id: build
    run: python3 build.py
    artifacts: [out/index.html]
    fixes:
      - {run: rm -rf __pycache__}
      - {run: chmod u+w .}
      - {run: mkdir -p out}
  - id: serve
    run: python3 serve.py $PORT
    service: true
    outputs: [URL, SERVER_PID]
    expect: [{http: "${URL}", within: 10s}]
    fixes:
      - {run: sleep 1}
      - {instead: python3 serve.py 0, when: {class: conflict}}
