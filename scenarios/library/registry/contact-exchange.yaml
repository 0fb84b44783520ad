description: Each rank publishes its contact data, passes a gate, and can then read everyone's.
nodes: 4
ranks_per_node: 2
traffic:
  - registry:
      count: 3
      steps:
        - put: {segment: contacts.$round, tokens: [rank$rank], values: {id: $rank, host: h$rank}}
        - gate: {}
        # A gate that opened early would leave one of these missing.
        - get:
            segment: contacts.$round
            tokens: [rank$next]
            expect: [{tokens: [rank$next], values: {id: $next, host: h$next}}]
        - get: {segment: contacts.$round, records: 8}
expect:
  counters:
    registry.commands: 96
