description: A persistent buffered send restarts while its copies travel, until the attached space is full.
traffic:
  - p2p:
      steps:
        - attach: {rank: 0, size: 40KiB}
        - send: {rank: 0, to: 1, size: 20KiB, mode: buffered, persistent: true, request: copy}
        - start: {rank: 0, request: copy}
        - wait: {rank: 0, request: copy}
        - start: {rank: 0, request: copy}
        - wait: {rank: 0, request: copy}
        - start: {rank: 0, request: copy, expect: space}
        - barrier: {}
        - detach: {rank: 0} # Waits for both receives.
        - receive: {rank: 1, size: 20KiB}
        - receive: {rank: 1, size: 20KiB}
expect:
  counters:
    p2p.messages_delivered: 2
  probes: [p2p.attached_space_full]
