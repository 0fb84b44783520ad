description: With one credit each way, ACKs and FINs compete with data and nothing deadlocks.
runtime: {credits: 1}
traffic:
  - fragment: {pattern: all-to-all, size: [8B, 20KiB], mode: [standard, synchronous, complete], count: 30}
expect:
  counters:
    fragment.messages_delivered: 60
  probes: [fragment.credits_exhausted, fragment.explicit_credit]
