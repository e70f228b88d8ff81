# Needs no model, no key and no Git: pleach run docs/examples/tour.yaml
name: tour
description: Counts words side by side, survives a failure, loops, and reports.
state:
  lines: { type: list, default: ["to pleach is to weave", "branches into one"] }
  words: { type: int, default: 0, reducer: sum }
  ticks: { type: int, default: 0, reducer: sum }
nodes:
  - id: count
    type: map
    over: <state.lines>
    node: { type: function, handler: "tour:count_words", args: { line: <item> } }
    collect: { channel: words }
  - id: flaky
    type: shell
    command: exit 1
    retry: { attempts: 2, base: 50ms, retry_on: any }
  - { id: gather, type: merge, needs: [count, flaky], success_threshold: 1 }
  - { id: tick, type: wait, needs: [gather], seconds: 50ms, updates: { ticks: 1 }, max_iterations: 5 }
  - id: size
    type: condition
    branches:
      - { if: words > 5, goto: many }
      - { else: few }
  - { id: many, type: shell, command: "echo <state.words> words, after <state.ticks> ticks" }
  - { id: few, type: shell, command: "echo only <state.words> words" }
edges:
  - { from: tick, to: tick, when: ticks < 3 }
  - { from: tick, to: size }
