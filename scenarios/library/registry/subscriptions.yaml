description: Subscribers hear the changes that they asked for, in order, until they unsubscribe.
nodes: 3
traffic:
  - registry:
      steps:
        - put: {only: 0, segment: s, tokens: [a], values: {n: 0}}
        - gate: {}
        - subscribe: {name: all, segment: s, on: [existing, added, changed, deleted]}
        - subscribe: {name: to, segment: s, values: {n: 1}, on: changed_to}
        - subscribe: {name: from, segment: s, values: {n: 1}, on: changed_from}
        - subscribe: {name: first, segment: s, on: changed, one_shot: true}
        - gate: {}
        - increment: {only: 0, segment: s}
        - increment: {only: 0, segment: s}
        - put: {only: 0, segment: s, tokens: [b], values: {m: text}}
        - delete: {only: 0, segment: s, tokens: [a]}
        - wait:
            name: all
            expect:
              - {change: snapshot, values: {n: 0}}
              - {change: changed, values: {n: 1}}
              - {change: changed, values: {n: 2}}
              - {change: added, tokens: [b], values: {m: text}}
              - {change: deleted, tokens: [a], values: {n: 2}}
        - wait: {name: to, expect: [{values: {n: 1}}]}
        - wait: {name: from, expect: [{values: {n: 2}}]}
        - wait: {name: first, expect: [{values: {n: 1}}]}
        - quiet: first
        - unsubscribe: all
        - gate: {}
        - delete: s
        - quiet: all
expect:
  counters:
    registry.notifications: 24
