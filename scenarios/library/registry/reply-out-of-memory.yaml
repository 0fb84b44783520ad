description: Memory runs out halfway through packing a result; the cause, and the results before it, arrive intact.
traffic:
  - registry:
      from: 1
      steps:
        - put: {segment: s, tokens: [a], values: {big: blob(4096)}}
        - begin: {}
        - index: {segment: s, names: [a], keys: [big]}
        - get: {segment: s, status: memory}
        - execute: {}
        - get: {segment: s, expect: [{values: {big: blob(4096)}}]}
faults:
  # After the index, nine allocations copy the record; the next grows the reply to hold the blob.
  - fail_call: {call: alloc, process: launcher, skip: 9, when: {event: registry.execute, process: launcher, where: {command: index}}}
expect:
  probes:
    wire.pack_undone: 1
