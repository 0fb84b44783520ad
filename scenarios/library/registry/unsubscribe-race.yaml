description: Subscriptions come and go while others write; the checker follows every change.
nodes: 4
traffic:
  - registry:
      from: [0, 1]
      count: 40
      steps:
        - put: {segment: s, tokens: [w$rank, any], values: {n: $round}, overwrite: true}
  - registry:
      from: [2, 3]
      count: 10
      steps:
        - subscribe: {name: w, segment: s, tokens: [any], on: [existing, added, changed]}
        - sleep: 5us
        - unsubscribe: w
expect:
  counters:
    registry.commands: 120
