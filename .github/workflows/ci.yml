name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: debian:12
      # The sanitizers set their own address layout and trace their threads, and Ray shares memory.
      options: --init --security-opt seccomp=unconfined --cap-add SYS_PTRACE --shm-size 4g
    steps:
      # A skipped test fails the run, and some tests need nvcc, though no GPU.
      - name: Install git and the CUDA compiler
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends bzip2 ca-certificates curl git
          curl -fsSL -o /tmp/keyring.deb \
            https://developer.download.nvidia.com/compute/cuda/repos/debian12/x86_64/cuda-keyring_1.1-1_all.deb
          dpkg -i /tmp/keyring.deb
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends cuda-nvcc-13-0 cuda-cudart-dev-13-0 cuda-cccl-13-0
          echo /usr/local/cuda-13.0/bin >>"$GITHUB_PATH"
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install micromamba, for llama.cpp and actionlint
        uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
