description: The server tells only a routed trigger's owner, who rebroadcasts to the other members.
nodes: 4
traffic:
  - registry:
      steps:
        - put: {only: 0, segment: s, tokens: [count], values: {done: 0, wanted: 4}}
        - gate: {}
        - trigger:
            name: equal
            shared: true
            owner: 2
            segment: s
            keys: [done, wanted]
            test: equal
            one_shot: true
            attach: {name: counts, shared: true, segment: s, one_shot: true}
        - increment: {segment: s, keys: [done]}
        - wait: equal
        - wait: {name: counts, expect: [{values: {done: 4, wanted: 4}}]}
expect:
  counters:
    registry.notifications: 8
  # One snapshot serves the four subscriptions that share a name.
  probes:
    wire.sparse_hole: {min: 1}
