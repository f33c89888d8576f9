# A first task. `toedac schema task` describes every key, and `toedac validate` checks your edits.

inputs: {NAME: world}               # a variable for the commands; change it with --set NAME=you
shell: strict                       # bash -eo pipefail: any command that fails ends its script

# What success is. The task completes only when toedac itself has seen every criterion met.
target:
  goal: Write a greeting
  criteria:
    - {id: greets, file: greetings/hello.txt, contains: "Hello, ${NAME}"}

# How to get there. Commands run in this file's folder.
plan:
  - id: write
    run: echo "Hello, $NAME" > greetings/hello.txt      # fails at first: there is no such folder
    artifacts: [greetings/hello.txt]                    # kept with the task's history
    fixes:
      - run: mkdir -p greetings                         # run this, then the action again
        when: {class: missing-file}

# Afterwards:
#   toedac timeline ID                          tells what happened
#   toedac recall --target "Write a greeting"   shows the fix that was learnt
