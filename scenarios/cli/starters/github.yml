# Set the repository variable WEFT_REPOSITORY to the git URL of weft.
name: weft
on: [push, pull_request]
jobs:
  scenarios:
    runs-on: ubuntu-latest
    container: debian:12
    env:
      WEFT_REPOSITORY: ${{ vars.WEFT_REPOSITORY }}
    steps:
      - run: apt-get update && apt-get install -y git make
      - uses: actions/checkout@v4
      - run: |
          git clone --depth 1 "$WEFT_REPOSITORY" /tmp/weft
          make -C /tmp/weft setup
          make -C /tmp/weft -j"$(nproc)" install PREFIX=/usr/local
      - run: weft run scenarios --strict --junit weft-out/run.xml
      - run: weft explore scenarios --seeds 200 --junit weft-out/explore.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: weft-out, path: weft-out}
