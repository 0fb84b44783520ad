description: On an idle path, a long transfer takes its size over the bandwidth.
network: {topology: star, bandwidth: 10Gbps}
traffic:
  - fragment: {name: bulk, from: 0, to: 1, size: 4MiB}
expect:
  counters:
    fragment.bytes_delivered: 4MiB
  # 3.355 ms for the payload alone. Headers and the handshake add a little.
  traffic:
    bulk: {duration: {min: 3.355ms, max: 3.52ms}}
