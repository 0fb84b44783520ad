description: Nothing comes between a compound's commands, and its first failure stops it.
nodes: 4
traffic:
  - registry:
      count: 10
      steps:
        # All ranks write one entry, yet each reads back its own value.
        - begin: {}
        - put: {segment: s, tokens: [lock], values: {holder: $rank}, overwrite: true}
        - get: {segment: s, tokens: [lock], expect: [{values: {holder: $rank}}]}
        - execute: {}
  - registry:
      from: 2
      steps:
        - begin: {}
        - put: {segment: t, tokens: [a], values: {kept: true}}
        - increment: {segment: t, keys: [absent], status: not_found}
        - put: {segment: t, tokens: [a], values: {unreached: true}}
        - execute: {}
        - begin: {}
        - delete_segment: t
        - abandon: {}
        - get: {segment: t, expect: [{values: {kept: true}}]}
expect:
  counters:
    registry.commands: 83
