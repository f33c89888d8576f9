inputs: {COLOUR: blue, HEALTH: ok}
target:
  goal: Build a release of the site
  criteria: [{id: page, file: "releases/${COLOUR}/index.html", contains: "${COLOUR}"}]
plan:
  - id: render
    run: |
      mkdir -p "releases/$COLOUR"
      echo "<h1>The $COLOUR release</h1>" > "releases/$COLOUR/index.html"
      echo "$HEALTH" > "releases/$COLOUR/health"
    artifacts: ["releases/${COLOUR}/*"]
