description: Reposting receive buffers fails for a while, and the process must not go deaf.
traffic:
  - registry:
      from: 1
      count: 200
      steps:
        - put: {segment: s, tokens: [a], values: {n: $round}, overwrite: true}
faults:
  - fail_call: {call: ibv_post_recv, process: launcher, at: 0us, count: 100}
expect:
  counters:
    registry.commands: 200
  probes:
    verbs.repost_failed: {min: 1}
