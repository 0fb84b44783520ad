# Copy to .github/workflows/weft.yml, and set the variable WEFT_REPOSITORY to the git URL of weft.
name: weft
on: [push, pull_request]
env:
  DEBIAN_FRONTEND: noninteractive
jobs:
  package:
    runs-on: ubuntu-latest
    container: debian:12
    env:
      WEFT_REPOSITORY: ${{ vars.WEFT_REPOSITORY }}
    steps:
      - run: apt-get update && apt-get install -y git make
      - run: git clone --depth 1 "$WEFT_REPOSITORY" weft && make -C weft deb
      - uses: actions/upload-artifact@v4
        with: {name: package, path: weft/build/*.deb}

  sweep:
    needs: package
    runs-on: ubuntu-latest
    container: debian:12
    strategy:
      fail-fast: false
      matrix: {shard: [1, 2, 3, 4]}
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: package}
      - run: apt-get update && apt-get install -y ./weft_*.deb
      # Build your own programs here.
      - run: weft explore scenarios --seeds 1000 --keep-going --shard "$SHARD/4" --json "shards/$SHARD.json" --out "shards/$SHARD"
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: "shard-${{ matrix.shard }}", path: shards}

  merge:
    needs: sweep
    if: always()
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: package}
      - uses: actions/download-artifact@v4
        with: {pattern: shard-*, merge-multiple: true, path: shards}
      - run: apt-get update && apt-get install -y ./weft_*.deb
      - run: weft merge shards --json weft-out/all.json --junit weft-out/all.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: weft-out, path: weft-out}
