project: shops
inputs: {SHOP: harbour, TOTAL: "8,655"}
target:
  goal: Summarise a shop's takings for the month
  protect: [till.csv]
  criteria:
    - {id: total, file: "${SHOP}.html", contains: "${TOTAL}"}
grant: {allow: ["python3 export.py *"]}
plan:
  - {id: summarise, run: python3 summarise.py $SHOP}
