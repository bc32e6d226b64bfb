name: Images

# Each month, so that a new container starts with every cloud's catalog and downloads nothing before its first call.
on:
  schedule:
    - cron: "23 3 2 * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: images

jobs:
  test:
    # A run started by hand on another branch must not move the published tags.
    if: github.ref == 'refs/heads/main'
    uses: ./.github/workflows/ci.yml

  image:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        target: [server, runner]
    env:
      TARGET: ${{ matrix.target }}
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - name: Build the image, with the newest specs
        run: >-
          docker build --pull --no-cache --file infra/image/Dockerfile --target "$TARGET"
          --build-arg CLOUDS="aws azure gcp alibaba huawei" --tag cloud-pilot .
      - name: Check that each catalog is whole, with no network
        shell: bash # for pipefail
        run: |
          docker run --rm --network none --entrypoint cloud-pilot cloud-pilot catalog status | tee -a "$GITHUB_STEP_SUMMARY"
          docker run --rm --network none --entrypoint cloud-pilot cloud-pilot catalog status --json \
            | jq --exit-status '[.results[] | select(.ready and .operations > 10000)] | length == 5'
      - name: Publish it
        env:
          TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}/$TARGET"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          for tag in "$(date --utc +%Y-%m)" monthly; do
            docker tag cloud-pilot "$image:$tag"
            docker push "$image:$tag"
          done
