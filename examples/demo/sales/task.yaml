project: sales
target:
  goal: Build the quarterly sales report
  protect: [sales.csv]
  criteria:
    - {id: total, file: out/index.html, contains: "15,794.20"}
grant: {allow: ["mkdir *"]}
plan:
  - {id: build, run: python3 build.py, artifacts: [out/index.html]}
