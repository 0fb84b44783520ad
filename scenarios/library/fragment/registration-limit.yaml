description: At the limit of registrations an idle region is evicted, and if all are busy the data is copied.
runtime: {registrations: 2}
traffic:
  - fragment: {name: busy, from: 0, to: 1, size: 32KiB, count: 8, window: 8, receive_after: 50ms}
  - fragment: {from: 0, to: 1, size: 32KiB, after: busy}
expect:
  counters:
    fragment.messages_delivered: 9
  probes: [fragment.registrations_exhausted, fragment.remainder_copied, fragment.region_evicted]
