version: 1
name: stored
description: Uses a platform, a recording, several kinds of traffic, and faults.
nodes: 3
network: {platform: two-racks.xml}
device: {link_layer: roce, mtu: 1KiB}
runtime: {eager_limit: 4KiB}
traffic:
  - fragment: {name: recorded, csv: traffic.csv}
  - qos: {from: 0, to: 1, policy: ack, window: 4, size: 256B, count: 20, after: recorded}
  - proxy: {from: all, stream: stdout, to: launcher, size: 1KiB}
  - p2p:
      steps:
        - send: {rank: 0, to: 1, tag: 2}
        - receive: {rank: 1, tag: 2}
faults:
  - delay: {from: n0, by: 2us}
  - pause: {rank: 1, at: 1us, for: 1ms}
expect:
  finish_within: 10s
  counters: {fragment.bytes_delivered: 66560, qos.messages_delivered: 20, proxy.bytes_delivered: 3072}
