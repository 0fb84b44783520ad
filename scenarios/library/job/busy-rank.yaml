description: A rank that answers nobody for two minutes is busy, not dead, while its proxy answers.
traffic:
  - fragment: {from: 0, to: 1, start: 1s}
faults:
  - pause: {rank: 1, at: 500ms, for: 120s}
expect:
  counters: {fragment.messages_delivered: 1}
  probes:
    job.silent_rank: {min: 1}
    job.channel_gave_up: 0
