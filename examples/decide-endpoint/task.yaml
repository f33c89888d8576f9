# Start the endpoint first: python3 server.py 8765
target:
  goal: Sort the word list and count its distinct words
  protect: [words.txt]
  criteria:
    - {id: sorted, file: sorted.txt, contains: apple}
    - {id: counted, file: count.txt, contains: "3"}
inputs: {ENDPOINT: "http://127.0.0.1:8765/decide"}
reasoner: {url: "${ENDPOINT}"}
grant:
  allow: ["make *"]
