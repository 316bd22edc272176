# The test of `make cluster-test`, on kind and with Apache Kafka. It has not been run yet, so only a person starts it.
name: Cluster
on: workflow_dispatch
permissions:
  contents: read
jobs:
  kind:
    runs-on: ubuntu-24.04  # it has Docker and kind
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the upgrade starts from the last release's commit
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Make room for two images on two nodes
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: make kind-test ARGS="--basetemp=$RUNNER_TEMP/cluster"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: logs
          path: ${{ runner.temp }}/cluster/cluster0/*.log
