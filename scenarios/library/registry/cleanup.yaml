description: Cleaning up a process removes its containers, subscriptions and triggers, and no others.
traffic:
  - registry:
      steps:
        - put: {segment: s, tokens: [process.1.$rank], values: {v: $rank}}
        - subscribe: {name: w, segment: s, on: deleted}
        - trigger: {name: t, segment: s, values: {never: 1}}
        - gate: {}
        - cleanup_process: {only: 0, rank: 1}
        - wait: {only: 1, name: w, status: cancelled}
        - wait: {only: 1, name: t, status: cancelled}
        - wait: {only: 0, name: w, expect: [{change: deleted, values: {v: 1}}]}
        - get: {segment: s, expect: [{values: {v: 0}}]}
        - dump: {parts: [subscriptions, triggers], contains: [subscription of rank 0, trigger of rank 0]}
        - put: {only: 0, segment: job.7, tokens: [a], values: {v: 1}}
        - cleanup_job: {only: 0, job: 7}
        - index: {only: 0, segment: job.7, status: not_found}
expect:
  counters:
    registry.notifications: 1
