description: A shared trigger fires once its counter is full, with a snapshot for each live subscription.
nodes: 3
traffic:
  - registry:
      steps:
        - put: {only: 0, segment: s, tokens: [count], values: {n: 0}}
        - gate: {}
        - trigger:
            name: full
            shared: true
            segment: s
            values: {n: 3}
            counters: true
            attach:
              - {name: dropped, segment: data}
              - {name: data, segment: data, on: [dormant, deleted]}
        # This leaves a hole among the trigger's subscriptions, which its message must not count.
        - unsubscribe: dropped
        - put: {segment: data, tokens: [r$rank], values: {v: $rank}}
        - increment: s
        - wait: {name: full, expect: [{values: {n: 3}}]}
        - wait: {name: data, any_order: true, expect: [{values: {v: 0}}, {values: {v: 1}}, {values: {v: 2}}]}
        # It stays true, so it does not fire again; the dormant subscription is now awake.
        - increment: s
        - delete: {only: 0, segment: data, tokens: [r0]}
        - wait: {name: data, expect: [{change: deleted, values: {v: 0}}]}
        - quiet: full
        - cancel_trigger: full
expect:
  probes:
    wire.sparse_hole: {min: 3}
    registry.trigger_joined: {min: 2}
