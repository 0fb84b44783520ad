description: Reposting fails from before a long pause, and is still retried before peers give up.
traffic:
  - registry:
      from: 1
      count: 200
      steps:
        - put: {segment: s, tokens: [a], values: {n: $round}, overwrite: true}
faults:
  - fail_call: {call: ibv_post_recv, process: launcher, at: 0us, count: 100}
  - pause: {process: launcher, at: 2us, for: 10ms}
expect:
  counters:
    registry.commands: 200
  probes:
    verbs.repost_failed: {min: 1}
