description: Each rule for tokens and for keys picks the containers that it should.
traffic:
  - registry:
      from: 1
      steps:
        - put: {segment: s, tokens: [a], values: {x: 1}}
        - put: {segment: s, tokens: [a, b], values: {x: 2, y: 2}}
        - put: {segment: s, tokens: [c], values: {z: 3}}
        - get: {segment: s, tokens: [a, b], expect: [{values: {x: 2, y: 2}}]}
        - get: {segment: s, tokens: [b, c], token_rule: or, records: 2}
        - get: {segment: s, tokens: [a], token_rule: exact, expect: [{values: {x: 1}}]}
        - get: {segment: s, tokens: [a, c], token_rule: xor, expect: [{tokens: [a], values: {x: 1}}, {values: {z: 3}}]}
        - get: {segment: s, tokens: [a], token_rule: not_and, expect: [{tokens: [c], values: {z: 3}}]}
        - get: {segment: s, keys: [x, y], key_rule: and, records: 1}
        - get: {segment: s, keys: [x], key_rule: exact, stripped: true, expect: [{values: {x: 1}}]}
        - get: {segment: s, keys: [x], if: {y: 2}, expect: [{values: {x: 2}}]}
        # A put writes to every container that matches, and appends unless told otherwise.
        - put: {segment: s, tokens: [a], values: {x: 9}}
        - get: {segment: s, keys: [x], expect: [{values: {x: [1, 9]}}, {values: {x: [2, 9]}}]}
        - put: {segment: s, tokens: [b], values: {x: 0}, overwrite: true}
        - get: {segment: s, tokens: [b], keys: [x], expect: [{values: {x: 0}}]}
        - delete: {segment: s, keys: [x, z]}
        - index: {segment: s, names: [a, b], keys: [y]}
        - dump: {segment: s, parts: [segments, sizes], contains: ['1 containers', '"y" = int64(2)']}
        - delete_segment: s
        - index: {segment: s, status: not_found}
expect:
  counters:
    registry.commands: 20
