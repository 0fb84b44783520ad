# Fitted to every other size. Estimated errors on the rest:
#   latency    0.5% at the median size, 4.7% at the worst
#   bandwidth  0.2% at the median size, 6.2% at the worst
network:
  profile:
    link_layer: roce
    mtu: 4096B
    bandwidth: 25015Mbps
    latency: 100ns
    overhead: 988ns
    gap: 151ns
    inline_rate: 3946Mbps
    fetch: 657ns
    fetch_gap: 89ns
    pcie_rate: 25015Mbps
    staged: 3885B
    staging_rate: 15937Mbps
