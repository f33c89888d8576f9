# Needs coverage.py. The last branch is out of reach, so this ends on a plateau, with exit code 4.
target:
  goal: Cover every line of the shipping prices with generated cases
  protect: [shipping.py, replay.py]
  criteria:
    - id: covered
      run: &measure coverage run --include=shipping.py replay.py && coverage xml -q
      coverage: coverage.xml
      at_least: 100
plan:
  - {id: explore, run: python3 explore.py, artifacts: [cases.txt]}
stop:
  metric: {run: *measure, coverage: coverage.xml}
  plateau: {rounds: 2, min_gain: 1}
  round_time: 30s
budget: {rounds: 10}
