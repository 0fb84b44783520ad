description: Increments from all ranks add up, and a step that cannot be taken changes nothing.
nodes: 4
traffic:
  - registry:
      name: zero
      from: 0
      steps:
        - put: {segment: s, tokens: [c], values: {n: 0, full: int8(127), word: text}}
  - registry:
      name: adding
      after: zero
      count: 25
      steps:
        - increment: {segment: s, keys: [n]}
  - registry:
      after: adding
      from: 3
      steps:
        - increment: {segment: s, keys: [n, full], status: overflow}
        - decrement: {segment: s, keys: [n, word], status: mismatch}
        - decrement: {segment: s, keys: [n, other], status: not_found}
        - decrement: {segment: s, keys: [n]}
        - get: {segment: s, keys: [n, full], expect: [{values: {n: 99, full: int8(127)}}]}
expect:
  counters:
    registry.commands: 106
